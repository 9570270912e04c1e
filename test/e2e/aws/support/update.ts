import { isDeepStrictEqual } from 'node:util';

/** The properties that CloudFormation changes without a replacement. One that is not listed is taken to cause one. */
const IN_PLACE = {
  'AWS::Lambda::Function': ['Code', 'Description', 'Environment', 'MemorySize', 'Timeout'],
  'AWS::IAM::Role': ['Policies'],
  'AWS::SQS::Queue': ['RedrivePolicy', 'VisibilityTimeout'],
  'AWS::ApiGatewayV2::Stage': ['DefaultRouteSettings'],
  'AWS::CloudWatch::Alarm': ['AlarmDescription'],
};

/** The resources that an update would remove, and the properties for which it would replace one. */
export const replacements = (from, to) =>
  Object.entries(from.Resources).flatMap(([id, { Type, Properties: before }]) => {
    if (to.Resources[id]?.Type !== Type) return id;
    const after = to.Resources[id].Properties;
    return Object.keys({ ...before, ...after })
      .filter((key) => !IN_PLACE[Type]?.includes(key) && !isDeepStrictEqual(before[key], after[key]))
      .map((key) => `${id}.${key}`);
  });
