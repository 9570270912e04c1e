import middy from '@middy/core';
import sqsPartialBatchFailure from '@middy/sqs-partial-batch-failure';
import type { SQSEvent } from 'aws-lambda';
import { noticesFromEc2 } from '../../shared/domain/facts/ec2-events.ts';
import type { NodeObservation } from '../../shared/domain/facts/types.ts';
import { tryParseJson } from '../../shared/lib/json.ts';
import type { Invocation, QueueHandler } from '../../shared/ports/invocation.ts';
import { failureHandling } from '../../shared/services/consumer.ts';
import type { Deps } from '../../shared/services/deps.ts';

/** interruptions: passes EC2's notices on as Events of their nodes. It only listens, and completes no lifecycle hook. */

export function createHandler(deps: Deps): QueueHandler {
  const { logger, dropIfHopeless } = failureHandling(deps, 'interruptions');
  const handler = middy<SQSEvent, unknown, Error, Invocation>()
    .use(sqsPartialBatchFailure({ logger }))
    .handler(({ Records }) =>
      Promise.allSettled(Records.map(({ body }) => passOn(deps, body).catch(dropIfHopeless))),
    );
  return handler as QueueHandler;
}

async function passOn({ store, queues, clock, log }: Deps, body: string): Promise<void> {
  const events = noticesFromEc2(tryParseJson(body), clock.now());
  if (events.length === 0) return;
  const known = await store.instances.getEach(events.map(({ instance }) => instance));
  // An Event has no version that matters, since it is merged by its id and time.
  const stamp = { epoch: 0, rv: '0', at: clock.now() };
  // The rules match the whole account's instances, so most are no node of this cluster.
  const observations = events.flatMap((event): NodeObservation[] => {
    const name = known.get(event.instance)?.node;
    if (name) log.info(event.message, { node: name, instance: event.instance, reason: event.reason });
    return name ? [{ type: 'node-event', name, stamp, event }] : [];
  });
  if (observations.length > 0) await queues.observations.send(observations);
}
