import { expect, test } from 'vitest';
import { MINUTE, SECOND } from '../../shared/lib/time.ts';
import { runCli } from '../support/cli.ts';
import { ago, status, times } from '../support/kubelet.ts';
import { startReceiver } from '../support/receiver.ts';
import { newWorld, withCluster } from '../support/world.ts';

const sink = (receiver, more = {}) => ({
  name: 'ops',
  type: 'webhook',
  url: receiver.url,

  ...more,
});
/** Delivery is at least once, and a racing clock brings retries forward. */
const told = (receiver) =>
  [...new Map(receiver.events.map((event) => [event.id, event])).values()].map(
    ({ type, data }) => `${type.split('.').at(-1)} ${data.cause.kind} ${data.count ?? data.name}`,
  );
async function setUp(backend = undefined) {
  const world = await newWorld(backend);
  return [world, await startReceiver(world.clock)];
}
/** On the embedded backend, resolves once the pods' changes so far have reached their incidents. */
const routed = ({ deps }) => deps.queues.observations.flush().then(() => deps.queues.alerts.flush());

withCluster('alerts', () => {
  test('200 pods lost with one node make one incident, in one message', async () => {
    const [{ kubelet, clock, start }, receiver] = await setUp();
    const owned = (i) => ({
      metadata: {
        ownerReferences: [{ apiVersion: 'batch/v1', kind: 'Job', name: `job-${i % 7}`, uid: `uid-${i % 7}` }],
      },
    });
    await times(200, (i) => kubelet.create(`runner-${i}`, status.ready(), owned(i)));
    const service = await start({ alerts: [sink(receiver)] });
    await service.counts({ ready: 200 });

    clock.stop();
    await kubelet.deleteNode(kubelet.node);
    await service.counts({ lost: 200 });
    await routed(service);
    await clock.poll(() => receiver.events.at(-1)?.data.count).toBe(200);
    expect(receiver.events).toHaveLength(1);
    expect(receiver.events.at(-1).data).toMatchObject({
      cause: { kind: 'node-lost' },
      scope: `node ${kubelet.node}`,
      pods: expect.objectContaining({ length: 20 }),
    });
  });

  test('a pod that goes terminating, failed, gone counts once; after the resolve the next pod opens the next', async () => {
    const [{ kubelet, clock, start }, receiver] = await setUp();
    const service = await start({ alerts: [sink(receiver, { groupWait: 0, self: false })] });
    const preempted = (base) => status.disrupted(base, 'PreemptionByScheduler');
    await kubelet.create('first', preempted(status.ready()));
    await kubelet.delete('first', 30);
    await kubelet.set('first', preempted(status.failed({ code: 143 })));
    await service.sees('first', 'failed');
    await expect.poll(() => told(receiver)).toEqual(['opened preempted 1']);
    await clock
      .poll(() => told(receiver), 10 * SECOND)
      .toEqual(['opened preempted 1', 'resolved preempted 1']);

    await kubelet.delete('first');
    await service.sees('first', 'gone');
    await kubelet.create('second', preempted(status.ready()));
    await expect.poll(() => told(receiver).slice(2)).toEqual(['opened preempted 1']);
    await clock
      .poll(() => told(receiver).slice(2), 10 * SECOND)
      .toEqual(['opened preempted 1', 'resolved preempted 1']);
    expect(receiver.ofType('incident.opened').at(-1).data.pods).toMatchObject([{ name: 'second' }]);
    expect(new Set(receiver.events.map(({ data }) => data.incident)).size).toBe(2);
  });

  test('a flapping pod makes one incident, which stays open while it is stuck', async () => {
    const [{ kubelet, clock, start }, receiver] = await setUp();
    const service = await start({ alerts: [sink(receiver, { resolveAfter: '30s' })] });
    clock.stop();
    await kubelet.create('flapper', status.waiting('InvalidImageName'));
    for (let i = 0; i < 3; i++) {
      await kubelet.set('flapper', status.ready());
      await kubelet.set('flapper', status.waiting('InvalidImageName'));
    }
    // This one's incident comes and goes, which shows that the quiet spell has passed.
    await kubelet.create('clock', status.failed());
    await service.sees('clock', 'failed');
    await routed(service);
    await clock
      .poll(() => told(receiver).sort())
      .toEqual(['opened exit-error 1', 'opened image-pull 1', 'resolved exit-error 1']);

    await kubelet.set('flapper', status.ready());
    await clock.poll(() => told(receiver).at(-1), 2 * SECOND).toBe('resolved image-pull 1');
    expect((await runCli(['alerts', 'list', '--url', service.url])).stdout).toMatch(
      /ops +runners +resolved +image-pull.*incident.opened +delivered/s,
    );
  });

  test('old dead pods, completions, deletes and a corrected cause make no noise; filters route the rest', async () => {
    const [[{ kubelet, clock, start }, receiver], machines, team] = await Promise.all([
      setUp(),
      startReceiver(),
      startReceiver(),
    ]);
    await times(20, (i) => kubelet.create(`old-${i}`, status.failed({ since: 3_600_000 })));
    await kubelet.create('old-undated', { phase: 'Failed', reason: 'Evicted', startTime: ago(86_400_000) });
    const alerts = [
      sink(receiver),
      sink(machines, { name: 'machines', per: 'pod' }),
      sink(team, { name: 'team', causes: ['evicted'], minCount: 2 }),
    ];
    const service = await start({ alerts });
    clock.stop();
    await kubelet.delete('old-0');
    await kubelet.create('done', status.succeeded());
    await kubelet.create('scaled-down', status.ready());
    await kubelet.delete('scaled-down', 30);
    await kubelet.set('scaled-down', status.failed({ code: 143 }));

    const evicted = await kubelet.create('evicted', status.ready());
    await kubelet.set('evicted', status.failed({ code: 137 }));
    await service.sees('evicted', { cause: { kind: 'exit-error' } });
    await kubelet.emit(evicted, 'Evicted', 'The node was low on resource: memory. ');
    await service.sees('evicted', { cause: { kind: 'evicted' } });
    await routed(service);
    await clock.poll(() => told(receiver)).toEqual(['opened evicted 1']);
    expect(machines.events.map(({ data }) => data.name)).toEqual(['evicted']);
    expect(
      (await service.api('GET /v1/alerts/deliveries')).body.deliveries.map((each) => each.sink).sort(),
    ).toEqual(['machines', 'ops']);
  });

  test('with the receiver answering 503 and the service killed twice, all of 60 failures arrive, each under one id', async () => {
    const [{ kubelet, clock, spawn, start }, receiver] = await setUp();
    receiver.answer = 503;
    const settings = { alerts: [sink(receiver, { per: 'pod' })] };
    for (const round of [0, 1]) {
      const service = await spawn(settings);
      const before = receiver.attempts.length;
      await times(30, (i) => kubelet.create(`runner-${round}-${i}`, status.failed()));
      await expect.poll(() => receiver.attempts.length).toBeGreaterThan(before);
      await service.kill();
    }
    receiver.answer = 200;
    // Past the dead watcher's lease and every retry. A racing clock would bury the deliveries under the sweep's repeats.
    clock.advance(60_000);
    await start(settings, { waits: false });

    await expect.poll(() => new Set(receiver.events.map(({ data }) => data.name)).size).toBe(60);
    expect(
      new Set(
        receiver.attempts.map(
          ({ event, headers }) => `${event.data.name} ${event.id} ${headers['webhook-id']}`,
        ),
      ).size,
    ).toBe(60);
  });

  test('a resolve never overtakes its opening, Retry-After is honoured, and a hanging sink holds up no other', async () => {
    const [[{ kubelet, clock, start }, receiver], hanging, quick] = await Promise.all([
      setUp(),
      startReceiver(),
      startReceiver(),
    ]);
    hanging.answer = 'hang';
    receiver.answer = (_, response) =>
      receiver.attempts.length === 0 ? response.setHeader('retry-after', '6') && 429 : 200;
    const alerts = [
      sink(hanging, { name: 'hanging', per: 'pod' }),
      sink(quick, { name: 'quick', per: 'pod' }),
      sink(receiver, { groupWait: '1s', resolveAfter: '1s', causes: ['oom-killed'] }),
    ];
    await start({ alerts });
    clock.stop();
    await kubelet.create('oom', status.failed({ code: 137, reason: 'OOMKilled' }));
    await times(40, (i) => kubelet.create(`runner-${i}`, status.failed()));

    await clock.poll(() => quick.events, 20).toHaveLength(41);
    expect(hanging.attempts.length).toBeLessThan(41);
    await clock.poll(() => told(receiver)).toEqual(['opened oom-killed 1', 'resolved oom-killed 1']);
    expect(receiver.attempts[1].at - receiver.attempts[0].at).toBeGreaterThanOrEqual(6000);
    hanging.answer = 200;
  });

  test('a silence holds back an alert that is being retried', async () => {
    const [{ kubelet, clock, start }, receiver] = await setUp();
    const service = await start({ alerts: [sink(receiver, { per: 'pod' })] });
    const held = new Promise((resolve) => {
      receiver.answer = (_, response) => resolve(response) ?? 'hang';
    });
    await kubelet.create('runner', status.failed());
    const response = await held;
    const { until } = (await service.api('PUT /v1/alerts/silence?for=1m')).body.brakes[0];
    receiver.answer = 200;
    response.writeHead(503).end();

    await clock.poll(() => receiver.events, 2 * SECOND).toHaveLength(1);
    expect(receiver.attempts[1].at).toBeGreaterThanOrEqual(Date.parse(until));
  });

  test('an operator can test a sink, silence it, and send again what was given up on', async () => {
    const [{ kubelet, start }, receiver] = await setUp();
    const wrapCluster = (cluster) => ({ ...cluster, readLog: async () => 'the last words\n' });
    const service = await start({ alerts: [sink(receiver, { per: 'pod', logTail: true })] }, { wrapCluster });
    const alerts = (...args) => runCli(['alerts', ...args, '--url', service.url]);
    const deliveries = async (state) =>
      (await service.api(`GET /v1/alerts/deliveries?status=${state}`)).body.deliveries;
    expect(await alerts('test', 'ops')).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/ops +delivered +.*200/),
    });
    expect(await alerts('test', 'opz')).toMatchObject({ code: 2, stderr: expect.stringContaining('ops') });

    await alerts('silence', '--for', '1h');
    await kubelet.create('muted', status.failed());
    await expect.poll(() => deliveries('silenced')).toHaveLength(1);
    await alerts('unsilence');
    receiver.answer = 400;
    await kubelet.create('refused', status.failed());
    await expect.poll(() => deliveries('failed')).toMatchObject([{ answer: expect.stringContaining('400') }]);

    receiver.answer = 200;
    const [{ id }] = await deliveries('failed');
    await alerts('resend', id);
    await expect
      .poll(() => receiver.events.slice(1))
      .toMatchObject([{ id, data: { name: 'refused', logTail: 'the last words\n' } }]);
    expect([...service.lines, (await alerts('list', '-o', 'json')).stdout].join()).not.toContain('s3cr3t');
  });

  test('a 404 is tried again, and the other sinks hear of one that keeps failing or is given up on', async () => {
    const { kubelet, clock, start } = await newWorld();
    const [deploying, refusing, broken, ops] = await times(4, () => startReceiver());
    const sinks = Object.entries({ deploying, refusing, broken }).map(([name, { url }]) => ({
      name,
      url,
      type: 'webhook',
      per: 'pod',
    }));
    const selfOnly = {
      name: 'ops',
      type: 'webhook',
      url: ops.url,
      groupWait: 0,
      causes: ['volume'],
      self: true,
    };
    deploying.answer = () => (deploying.attempts.length === 0 ? 404 : 200);
    [refusing.answer, broken.answer] = [400, 403];
    await start({ alerts: [...sinks, selfOnly] });
    await kubelet.create('runner', status.failed());

    await expect.poll(() => deploying.events).toHaveLength(1);
    const told = () => ops.ofType('incident.opened').map(({ data }) => [data.scope, data.cause.reason]);
    await clock.poll(told, 100).toEqual([['sink refusing', 'AlertsUndelivered']]);
    clock.advance(5 * MINUTE);
    await clock.poll(told, 100).toContainEqual(['sink broken', 'AlertsUndelivered']);
    expect(told().map(([scope]) => scope)).not.toContain('sink deploying');
  });

  test('where every sink has filters, they hear of an alert that is given up on, unless they turn that off', async () => {
    const { kubelet, clock, start } = await newWorld();
    const [refusing, filtered, unwilling] = await times(3, () => startReceiver());
    const volumes = { groupWait: 0, causes: ['volume'] };
    refusing.answer = 400;
    await start({
      alerts: [
        sink(refusing, { name: 'refusing', per: 'pod' }),
        sink(unwilling, { ...volumes, name: 'unwilling', self: false }),
        sink(filtered, volumes),
      ],
    });
    await kubelet.create('runner', status.failed());
    await clock.poll(() => filtered.events[0]?.data.cause.reason, 100).toBe('AlertsUndelivered');
    expect(unwilling.attempts).toEqual([]);
  });
});
