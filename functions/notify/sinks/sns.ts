import { PublishCommand, SNSClient } from '@aws-sdk/client-sns';
import type { Alert } from '../../../shared/domain/records/message.ts';
import { awsCall, regionalClients } from './aws-call.ts';
import { cloudEvent } from './event.ts';
import { teamOf } from './jobs.ts';
import { titleOf } from './message.ts';
import type { Sink } from './sink.ts';
import { threadOf } from './sink.ts';

const clientFor = regionalClients((options) => new SNSClient(options));

/** For subscriptions' filter policies. */
const attributesOf = (alert: Alert) =>
  Object.fromEntries(
    Object.entries({
      type: alert.type,
      pool: alert.pool,
      team: teamOf(alert),
      cause: alert.cause?.kind,
    }).flatMap(([name, value]) => (value ? [[name, { DataType: 'String', StringValue: value }]] : [])),
  );

/** SNS refuses a subject that is not ASCII, or has 100 characters. */
const subjectOf = (alert: Alert) => `podvigil: ${titleOf(alert)}`.replace(/[^ -~]/gu, '?').slice(0, 99);

export const sns: Sink = {
  send: (alert, { topicArn = '' }) =>
    awsCall(async (abortSignal) => {
      const command = new PublishCommand({
        TopicArn: topicArn,
        Subject: subjectOf(alert),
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
