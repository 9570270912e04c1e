/** Checks the parameters of serverless.yml, so that a slip stops the packaging and not a half-done deploy. */

/** @type {Record<string, [RegExp, string]>} */
const FORMS = {
  eksCluster: [/^[A-Za-z0-9][-\w]{0,99}$/, 'the name of an EKS cluster, not its ARN'],
  subnets: [/^subnet-[0-9a-f]+(\s*,\s*subnet-[0-9a-f]+)*$/, 'subnet ids with commas between'],
  securityGroups: [/^sg-[0-9a-f]+(\s*,\s*sg-[0-9a-f]+)*$/, 'security group ids with commas between'],
  alarmTopic: [/^(arn:[\w-]+:sns:[\w-]+:\d{12}:[\w-]+|none)$/, 'the ARN of an SNS topic, or none'],
};

/** @param {Record<string, unknown>} params */
export function readSettings(params) {
  /** @param {string} name A YAML list reads as its items with commas between. */
  const text = (name) => String(params[name] ?? '').trim();
  for (const [name, [form, expected]] of Object.entries(FORMS))
    if (text(name) && !form.test(text(name))) throw new Error(`the parameter ${name} must be ${expected}`);
  if (Boolean(text('subnets')) !== Boolean(text('securityGroups')))
    throw new Error('a VPC needs both of the parameters subnets and securityGroups');
  const memory = text('memory') || '512';
  if (!/^\d+$/.test(memory) || Number(memory) < 512 || Number(memory) > 10_240)
    throw new Error('the parameter memory must be a number of megabytes, from 512 to 10240');
  /** @param {string} name @param {number} min @param {number} max */
  const optionalNumber = (name, min, max) => {
    if (!text(name)) return undefined;
    if (/^\d+$/.test(text(name)) && Number(text(name)) >= min && Number(text(name)) <= max)
      return Number(text(name));
    throw new Error(`the parameter ${name} must be a whole number from ${min} to ${max}`);
  };

  /** @param {string} name */
  const list = (name) => text(name).split(/\s*,\s*/);
  return {
    config: text('config'),
    eksCluster: text('eksCluster'),
    alarmTopic: text('alarmTopic'),
    memory: Number(memory),
    apiConcurrency: optionalNumber('apiConcurrency', 1, 100_000),
    warmWrites: optionalNumber('warmWrites', 4000, 1_000_000),
    vpc: text('subnets')
      ? { subnetIds: list('subnets'), securityGroupIds: list('securityGroups') }
      : undefined,
  };
}
