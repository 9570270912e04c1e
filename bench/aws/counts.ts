import { randomUUID } from 'node:crypto';
import { createHandler as createSweep } from '../../functions/sweep/handler.ts';
import { createHandler as createWatcher } from '../../functions/watcher/handler.ts';
import { HEARTBEAT_EVERY } from '../../functions/watcher/session.ts';
import { type Lease, LONGEST_WAIT_MS } from '../../shared/contract.ts';
import { object } from '../../shared/lib/json.ts';
import { MINUTE, SECOND, sleep } from '../../shared/lib/time.ts';
import { invocation } from '../../shared/ports/invocation.ts';
import { range } from '../support/measure.ts';
import type { Run } from '../support/run.ts';
import { deletionOf, type Identity, lastPodOf, nodeObject, type Step, story } from '../support/stories.ts';
import { Meter, scaled, type Usage } from './meter.ts';
import { awsStack, type Stack, type StackOptions } from './stack.ts';

/** What each thing that podvigil does on AWS uses. */

const NODES = 10;
/** So many pods share a label, for a group's wait. */
const GANG = 8;
const LEASES = '/v1/pools/runners/leases';

const identity = (name: string, i = 0): Identity => ({
  namespace: 'ci',
  name,
  uid: randomUUID(),
  node: `node-${i % NODES}`,
});

export async function stackWithPool(run: Run, size: number, options?: StackOptions): Promise<Stack> {
  const stack = await awsStack(run, options);
  const ready = lastPodOf(story('healthy', Date.now() - MINUTE));
  for (const i of range(NODES)) stack.see('nodes', 'ADDED', nodeObject(`node-${i}`));
  await stack.deliver();

  await stack.pass(MINUTE);
  for (const i of range(size)) {
    const pod = JSON.parse(ready.text(identity(`runner-${i}`, i)));
    if (i < GANG) pod.metadata.labels.gang = 'a';
    stack.see('pods', 'ADDED', pod);
  }
  await stack.deliver(100);
  await stack.pass(0);
  return stack;
}

export interface Count extends Usage {
  writesTo: Map<string, number>;
}

async function count({ meter, deliver }: Stack, work: () => unknown): Promise<Count> {
  meter.reset();
  await work();
  await deliver();
  const counted = { ...meter.usage, writesTo: meter.writesTo };
  meter.reset();
  return counted;
}

/** A recorded life at its own pace. A pod that succeeds is deleted by its owner; one that fails is reaped. */
export const countLifetime = (stack: Stack, name: 'exit-0' | 'exit-1'): Promise<Count> =>
  count(stack, async () => {
    const { clock, cluster, see, pass, deliver } = stack;
    const pod = identity(`job-${name}`);
    const steps = story(name, clock.now());
    const play = async (step: Step) => {
      see(step.resource, step.type, JSON.parse(step.text(pod)));
      await deliver();
    };
    let isReaped = false;
    cluster.readLog = async () =>
      range(200)
        .map((i) => `step ${i}: built layer ${randomUUID()}\n`)
        .join('');
    cluster.deletePod = async () => {
      isReaped = true;
    };
    for (const [i, step] of steps.entries()) {
      await pass(step.afterMs - (steps[i - 1]?.afterMs ?? 0));
      await play(step);
    }
    await pass(name === 'exit-0' ? 10 * SECOND : 6 * MINUTE);
    if (isReaped !== (name === 'exit-1')) throw new Error(`the pod of ${name} was reaped: ${isReaped}`);
    for (const step of deletionOf(steps, clock.now())) await play(step);
    await pass(2 * MINUTE);
  });

/** Each is counted once the pool's cache is in memory; reading that is the `refresh`. */
export async function countRequests(stack: Stack) {
  const api = stack.api();
  const pick = () => api('GET', '/v1/pools/runners/select?key=a');
  const cold = await count(stack, pick);
  const warm = await count(stack, pick);
  return {
    pick: warm,
    refresh: { ...scaled(warm, 0), reads: cold.reads - warm.reads },
    lease: await count(stack, async () =>
      api('DELETE', `/v1/leases/${(await api<Lease>('POST', LEASES)).id}`),
    ),
    heartbeat: await count(stack, () =>
      stack.see('nodes', 'MODIFIED', nodeObject('node-0', stack.clock.now() + MINUTE)),
    ),
    irrelevant: await count(stack, async () => {
      const raw = object(await stack.cluster.getPod('ci', 'runner-0'));
      stack.see('pods', 'MODIFIED', {
        ...raw,
        metadata: { ...object(raw.metadata), annotations: { note: 'new' } },
      });
    }),
  };
}

/** One request of the longest wait, in real time, scaled to a minute. */
export async function countWaiting(stack: Stack) {
  const { id } = await stack.api()<Lease>('POST', LEASES);
  const minuteOf = async (method: string, target: string) => {
    const meter = new Meter();
    await stack.api(meter)(method, target);
    return scaled(meter.usage, MINUTE / LONGEST_WAIT_MS);
  };
  const [waiting, holding] = await Promise.all([
    minuteOf('GET', '/v1/pods/ci/runner-0/wait?for=stopped'),
    minuteOf('PUT', `/v1/leases/${id}?wait=25s`),
  ]);
  return { waiting, holding };
}

/** A minute of a quiet cluster: the leading watcher's heartbeats, one watcher that leaves at once, and a sweep. */
export async function countIdleMinute(run: Run): Promise<Usage> {
  const stack = await awsStack(run);
  const stopping = new AbortController();
  const watch = () => createWatcher(stack.container())({}, invocation(stopping.signal));
  const beats = async (many: number) => {
    for (const _ of range(many)) await sleep(HEARTBEAT_EVERY).then(() => stack.deliver());
  };
  const leading = watch();
  await sleep(HEARTBEAT_EVERY / 2).then(() => stack.deliver());
  const beating = scaled(await count(stack, () => beats(4)), MINUTE / (4 * HEARTBEAT_EVERY));
  const scheduled = await count(stack, () =>
    Promise.all([watch(), createSweep(stack.container(), MINUTE)({}, invocation())]),
  );
  stopping.abort();
  await leading;
  stack.meter.invoked(2);
  return scaled(beating, 1, scaled(scheduled, 1, stack.meter.usage));
}
