/** Shorthand for writing CloudFormation. */

/** @param {string} id */
export const ref = (id) => ({ Ref: id });
/** @param {string} text */
export const sub = (text) => ({ 'Fn::Sub': text });
/** @param {string} id @param {string} name */
export const attribute = (id, name) => ({ 'Fn::GetAtt': [id, name] });

/**
 * `logicalId('reap', 'Queue')` is `ReapQueue`.
 * @param {string} name @param {string} kind
 */
export const logicalId = (name, kind) => `${name.charAt(0).toUpperCase()}${name.slice(1)}${kind}`;

/**
 * The ARN of something in the stack's own account and region.
 * @param {string} service @param {string} resource
 */
export const localArn = (service, resource) =>
  sub(`arn:\${AWS::Partition}:${service}:\${AWS::Region}:\${AWS::AccountId}:${resource}`);
