/** Shorthand for writing CloudFormation. */

export const ref = (id) => ({ Ref: id });
export const sub = (text) => ({ 'Fn::Sub': text });
export const attribute = (id, name) => ({ 'Fn::GetAtt': [id, name] });

/** `logicalId('reap', 'Queue')` is `ReapQueue`. */
export const logicalId = (name, kind) => `${name[0].toUpperCase()}${name.slice(1)}${kind}`;

/** The ARN of something in the stack's own account and region. */
export const localArn = (service, resource) =>
  sub(`arn:\${AWS::Partition}:${service}:\${AWS::Region}:\${AWS::AccountId}:${resource}`);
