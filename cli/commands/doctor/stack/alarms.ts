import { GetTopicAttributesCommand, SNSClient } from '@aws-sdk/client-sns';
import { awsClientOptions } from '../../../../shared/adapters/aws/client-options.ts';
import { type Diagnosis, fail, ok, warn } from '../check.ts';
import { orMissing, type Stack } from './stack.ts';

const DEPLOY =
  'Deploy again with --param alarmTopic=ARN, the ARN of an SNS topic that you are subscribed to.';

/** Whether an alarm would reach anyone. CloudWatch says nothing when it does not. */
export async function checkAlarms({ outputs: { AlarmTopic: topic } }: Stack): Promise<Diagnosis> {
  if (!topic) return fail('the stack names no topic for its alarms', DEPLOY);
  if (topic === 'none')
    return warn('alarmTopic is none, so the alarms tell nobody', `If nothing else watches them: ${DEPLOY}`);
  const found = await orMissing(
    new SNSClient(awsClientOptions()).send(new GetTopicAttributesCommand({ TopicArn: topic })),
  );
  if (!found) return fail(`the alarms tell ${topic}, which does not exist`, DEPLOY);
  const { KmsMasterKeyId: key, SubscriptionsConfirmed } = found.Attributes ?? {};
  if (key?.endsWith('alias/aws/sns'))
    return fail(
      `${topic} is encrypted with alias/aws/sns, so CloudWatch cannot publish to it`,
      `Give it a key of your own whose policy admits cloudwatch.amazonaws.com, or none:\naws sns set-topic-attributes --topic-arn ${topic} --attribute-name KmsMasterKeyId --attribute-value ''`,
    );
  if (!Number(SubscriptionsConfirmed))
    return fail(
      `${topic} has no confirmed subscriber, so the alarms tell nobody`,
      `Subscribe, and confirm the message that it sends:\naws sns subscribe --topic-arn ${topic} --protocol email --notification-endpoint ADDRESS`,
    );
  return key
    ? warn(
        `${topic} is encrypted with ${key}, and whether CloudWatch may use that key is not known`,
        'Its policy must allow cloudwatch.amazonaws.com kms:Decrypt and kms:GenerateDataKey*. To try it:\naws cloudwatch set-alarm-state --alarm-name ALARM --state-value ALARM --state-reason test',
      )
    : ok(`they tell ${topic}, which has a subscriber`);
}
