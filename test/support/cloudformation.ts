import { CORE_SCHEMA, defineScalarTag, defineSequenceTag, load, mergeTag, seqTag } from 'js-yaml';

/** CloudFormation's tags, such as !Ref, are passed over. */
const schema = CORE_SCHEMA.withTags(
  mergeTag,
  defineScalarTag('!', { matchByTagPrefix: true, resolve: (text) => text, identify: () => false }),
  defineSequenceTag('!', { ...seqTag, matchByTagPrefix: true, identify: () => false }),
);

export const loadTemplate = (text: string) => load(text, { schema });
