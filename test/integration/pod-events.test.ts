import { expect, test } from 'vitest';
import { DAY, HOUR, MINUTE, SECOND } from '../../shared/lib/time.ts';
import { status } from '../support/kubelet.ts';
import { startReceiver } from '../support/receiver.ts';
import { BACKENDS, newWorld, withCluster } from '../support/world.ts';

const hook = ({ url }, more = {}) => ({ name: 'ops', type: 'webhook', per: 'pod', url, ...more });
const pager = (receiver, more = {}) =>
  hook(receiver, { type: 'pagerduty', routingKey: 'R'.repeat(32), ...more });
const states = ({ events }) => events.map(({ data }) => data.state);
const actions = ({ events }, { metadata }) =>
  events.filter(({ dedup_key }) => dedup_key === metadata.uid).map(({ event_action }) => event_action);
const stuck = () => status.waiting('InvalidImageName');
const IMAGES = { causes: ['image-pull'] };

async function setUp(backend = undefined) {
  const world = await newWorld(backend);
  return [world, await startReceiver(world.clock)];
}
const deliveries = async ({ api }, state) =>
  (await api(`GET /v1/alerts/deliveries?status=${state}`)).body.deliveries;
const routed = ({ deps }, { metadata }) =>
  expect.poll(async () => (await deps.store.pods.get(metadata.uid)).notifications).toEqual([]);

withCluster('per: pod events', () => {
  test('each of 200 changes is sent or counted, in order, and the death comes last', async () => {
    const [{ kubelet, clock, start }, receiver] = await setUp();
    const alerts = [hook(receiver, { states: ['ready', 'unready', 'failed'] })];
    const service = await start({ alerts, pool: { logTail: 0 } });
    clock.stop();
    // An unexplained unreadiness waits for its Event, and with the clock stopped all the rest waits behind it.
    const pod = await kubelet.create('flapper', status.unready());
    const record = () => service.deps.store.pods.get(pod.metadata.uid);
    await kubelet.set('flapper', status.ready());
    await service.sees('flapper', 'ready');
    for (let i = 2; i <= 198; i++) await kubelet.set('flapper', i % 2 ? status.ready() : status.unready());
    await kubelet.set('flapper', status.failed());
    await service.sees('flapper', 'failed');
    const { notifications, sequence } = await record();
    expect(notifications).toHaveLength(40);
    expect(sequence).toBe(200);

    // A racing clock would have every waiting event ask for its turn over and over, and crowd out the first.
    clock.advance(2 * SECOND);
    clock.resume();
    await expect.poll(() => states(receiver).at(-1)).toBe('failed');
    const events = [...new Map(receiver.events.map((event) => [event.id, event])).values()];
    expect(events.reduce((sum, { data }) => sum + 1 + (data.folded ?? 0), 0)).toBe(sequence);
    expect(events.map(({ id }) => Number(id.split('-').at(-1)))).toEqual(events.map((_, i) => i + 1));
  });

  test.each(BACKENDS)(
    'no event overtakes one that is being retried, across a silence and a restart (%s)',
    async (backend) => {
      const [{ kubelet, clock, start }, receiver] = await setUp(backend);
      const settings = { alerts: [hook(receiver, { states: ['stuck', 'ready', 'failed'] })] };
      receiver.answer = ({ data }) => (data.state === 'stuck' ? 503 : 200);
      const first = await start(settings);
      await kubelet.create('runner', stuck());
      await expect.poll(() => receiver.attempts.length).toBeGreaterThan(0);
      await first.api('PUT /v1/alerts/silence');
      await kubelet.set('runner', status.ready());
      await expect.poll(() => deliveries(first, 'silenced')).toHaveLength(1);
      await first.api('DELETE /v1/alerts/silence');
      await kubelet.set('runner', status.failed());
      await expect.poll(() => deliveries(first, 'pending')).toHaveLength(2);
      await first.stop();

      await start(settings, { waits: false });
      const before = receiver.attempts.length;
      await clock.poll(() => receiver.attempts.length).toBeGreaterThan(before);
      receiver.answer = 200;
      await clock.poll(() => [...new Set(states(receiver))]).toEqual(['stuck', 'failed']);
    },
  );

  test('a page is resolved when its pod is well again, also after a restart', async () => {
    const [{ kubelet, clock, start }, receiver] = await setUp();
    const first = await start({ alerts: [pager(receiver)] });
    const pod = await kubelet.create('runner', status.ready());
    await kubelet.setNodeReady(kubelet.node, 'Unknown');
    await expect.poll(() => deliveries(first, 'delivered')).toHaveLength(1);
    await first.stop();

    await kubelet.setNodeReady(kubelet.node, 'True');
    await start({ alerts: [pager(receiver)] }, { waits: false });
    await clock.poll(() => actions(receiver, pod)).toEqual(['trigger', 'resolve']);
  });

  test('a page outlasts its pod by resolveAfter, and a pod that never paged sends nothing', async () => {
    const [{ kubelet, clock, start }, receiver] = await setUp();
    const pool = { logTail: 0, reap: { mode: 'on', failedAfter: 0 } };
    const service = await start({ pool, alerts: [pager(receiver, { resolveAfter: '1m' })] });
    const ownFault = await kubelet.create('own-fault', status.failed());
    await service.sees('own-fault', { state: 'gone', reap: { decision: 'reaped' } });
    const pod = await kubelet.create(
      'preempted',
      status.disrupted(status.failed({ code: 143 }), 'PreemptionByScheduler'),
    );
    await service.sees('preempted', 'gone');

    await clock.poll(() => actions(receiver, pod).at(-1), 2 * SECOND).toBe('resolve');
    expect(actions(receiver, pod).join()).toMatch(/^(trigger,)+resolve$/);
    expect(receiver.attempts.at(-1).at - receiver.attempts[0].at).toBeGreaterThan(MINUTE / 2);
    expect(actions(receiver, ownFault)).toEqual([]);
  });

  test('a silence holds no resolve back, and a silenced page is resolved only if it is sent after all', async () => {
    const [{ kubelet, start }, receiver] = await setUp();
    const service = await start({ alerts: [pager(receiver, IMAGES)] });
    const paged = await kubelet.create('paged', stuck());
    await expect.poll(() => actions(receiver, paged)).toEqual(['trigger']);
    await service.api('PUT /v1/alerts/silence');
    const muted = await kubelet.create('muted', stuck());
    await expect.poll(() => deliveries(service, 'silenced')).toHaveLength(1);
    const [{ id }] = await deliveries(service, 'silenced');
    await kubelet.set('paged', status.ready());
    await expect.poll(() => actions(receiver, paged)).toEqual(['trigger', 'resolve']);

    await service.api('DELETE /v1/alerts/silence');
    await kubelet.set('muted', status.ready());
    await expect.poll(() => deliveries(service, 'silenced')).toHaveLength(2);
    await routed(service, muted);
    expect(actions(receiver, muted)).toEqual([]);
    await service.api(`POST /v1/alerts/deliveries/${id}/resend`);
    await expect.poll(() => actions(receiver, muted)).toEqual(['trigger', 'resolve']);
  });

  test("Alertmanager's alert ends under the labels that it began with, when the pod leaves its pool", async () => {
    const [{ kubelet, start }, receiver] = await setUp();
    await start({ alerts: [hook(receiver, { type: 'alertmanager' })] });
    await kubelet.create('runner', stuck());
    await expect.poll(() => receiver.events).toHaveLength(1);
    await kubelet.patch('runner', { metadata: { labels: { app: 'other' } } });
    await expect.poll(() => receiver.events).toHaveLength(2);
    const [[firing], [ended]] = receiver.events;
    expect(ended.labels).toEqual(firing.labels);
    expect(Date.parse(ended.endsAt)).toBeLessThanOrEqual(receiver.attempts[1].at);
  });
});

withCluster('the members of an incident', () => {
  test('last as long as it is open, and then for historyFor', async () => {
    const [{ kubelet, clock, start }, receiver] = await setUp();
    const service = await start({
      historyFor: '1h',
      alerts: [hook(receiver, { per: 'incident', groupWait: 0, self: false })],
    });
    const pod = await kubelet.create('runner', stuck());
    await expect.poll(() => receiver.events).toHaveLength(1);
    const member = () =>
      service.deps.store.members.get(`${receiver.events[0].data.incident}|${pod.metadata.uid}`);
    const timeLeft = async () => (await member()).expiresAt - clock.now();
    for (let i = 0; i < 2; i++) {
      clock.advance(0.75 * DAY);
      await clock.poll(timeLeft).toBeGreaterThan(DAY / 2);
    }

    await kubelet.set('runner', status.ready());
    await clock
      .poll(() => receiver.ofType('incident.resolved'), 10 * SECOND)
      .toMatchObject([{ data: { count: 1 } }]);
    await expect.poll(timeLeft).toBeLessThanOrEqual(HOUR);
    clock.advance(HOUR);
    expect(await member()).toBeUndefined();
  });
});
