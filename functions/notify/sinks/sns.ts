import { PublishCommand, SNSClient } from '@aws-sdk/client-sns';
import type { Alert } from '../../../shared/domain/alerts/alert.ts';
import { awsCall, regionalClients } from './aws-call.ts';
import { cloudEvent } from './event.ts';
import { titleOf } from './message.ts';
import type { Sink } from './sink.ts';
import { threadOf } from './thread.ts';

const clientFor = regionalClients((options) => new SNSClient(options));

/** For subscriptions' filter policies. */
const attributesOf = ({ type, pool, cause }: Alert) =>
  Object.fromEntries(
    Object.entries({ type, pool, cause: cause?.kind }).flatMap(([name, value]) =>
      value ? [[name, { DataType: 'String', StringValue: value }]] : [],
    ),
  );

export const sns: Sink = {
  send: (alert, { topicArn = '' }) =>
    awsCall(async (abortSignal) => {
      const command = new PublishCommand({
        TopicArn: topicArn,
        Subject: `podvigil: ${titleOf(alert)}`,
        Message: cloudEvent(alert),
        MessageAttributes: attributesOf(alert),
        ...(topicArn.endsWith('.fifo') && {
          MessageGroupId: threadOf(alert),
          MessageDeduplicationId: alert.id,
        }),
      });
      const { MessageId } = await clientFor(topicArn).send(command, { abortSignal });
      return { outcome: 'delivered', answer: `published as ${MessageId}` };
    }),
};
