import { EventBridgeClient, PutEventsCommand } from '@aws-sdk/client-eventbridge';
import { awsCall, failure, regionalClients } from './aws-call.ts';
import { cloudEvent } from './event.ts';
import type { Sink } from './sink.ts';

const clientFor = regionalClients((options) => new EventBridgeClient(options));

export const eventbridge: Sink = {
  send: (alert, { eventBus = '' }) =>
    awsCall(async (abortSignal) => {
      const command = new PutEventsCommand({
        Entries: [
          { EventBusName: eventBus, Source: 'podvigil', DetailType: alert.type, Detail: cloudEvent(alert) },
        ],
      });
      const { Entries, FailedEntryCount } = await clientFor(eventBus).send(command, { abortSignal });
      const { EventId, ErrorCode, ErrorMessage } = Entries?.[0] ?? {};
      // A refused entry still comes back with a 200.
      if (!FailedEntryCount && !ErrorCode) return { outcome: 'delivered', answer: `accepted as ${EventId}` };
      return failure(ErrorCode ?? 'InternalFailure', ErrorMessage ?? 'the event was not accepted');
    }),
};
