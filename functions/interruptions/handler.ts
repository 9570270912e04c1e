import { noticesFromEc2 } from '../../shared/domain/facts/ec2-events.ts';
import type { NodeObservation } from '../../shared/domain/snapshots/types.ts';
import type { QueueHandler } from '../../shared/ports/invocation.ts';
import { batchHandler } from '../../shared/services/consumer.ts';
import type { Deps } from '../../shared/services/deps.ts';

/** interruptions: passes EC2's notices on as Events of their nodes. It only listens, and completes no lifecycle hook. */

export const createHandler = (deps: Deps): QueueHandler => batchHandler(deps, 'interruptions', passOn);

async function passOn({ store, queues, clock, log }: Deps, body: unknown): Promise<void> {
  const events = noticesFromEc2(body, clock.now());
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
