import { fileURLToPath } from 'node:url';
import { createGenerator } from 'ts-json-schema-generator';

/** The schemas of the OpenAPI document: one for each of contract.ts's `Answers`, with every other type written out. */
export function answersSchema() {
  const { properties, definitions } = createGenerator({
    path: fileURLToPath(new URL('../shared/contract.ts', import.meta.url)),
    topRef: false,
    skipTypeCheck: true,
    sortProps: false,
    encodeRefs: false,
    // Later releases may add fields.
    additionalProperties: true,
  }).createSchema('Answers');
  const { Nothing, ...answers } = properties;
  const nameOf = new Map(Object.entries(answers).map(([name, { $ref }]) => [$ref, name]));
  const writeOut = ({ $ref, ...rest }) => ({ ...definitions[$ref?.split('/').at(-1)], ...rest });
  const link = (_, schema) => {
    if (!schema?.$ref) return schema;
    const name = nameOf.get(schema.$ref);
    return name ? { ...schema, $ref: `#/components/schemas/${name}` } : link(_, writeOut(schema));
  };
  const schemas = Object.entries(answers).map(([name, schema]) => [name, writeOut(schema)]);
  return `${JSON.stringify(Object.fromEntries(schemas), link, 2)}\n`;
}
