import { expect, test } from 'vitest';
import { weekToReport } from '../../shared/domain/report/weekly.ts';
import { HOUR, MINUTE, SECOND } from '../../shared/lib/time.ts';
import { runCli } from '../support/cli.ts';
import { ago, status, times } from '../support/kubelet.ts';
import { startReceiver } from '../support/receiver.ts';
import { newWorld, withCluster } from '../support/world.ts';

const ranFor = (ms, how = {}) => ({
  ...status.failed(),
  containerStatuses: [
    status.container({
      terminated: { exitCode: 1, reason: 'Error', startedAt: ago(ms), finishedAt: ago(), ...how },
    }),
  ],
});
const about = (hours) => expect.closeTo(hours, 1);

withCluster('the report', () => {
  test('counts each death once, with the hours that it interrupted', async () => {
    const { kubelet, clock, start } = await newWorld();
    const receiver = await startReceiver();
    const weekly = {
      name: 'weekly',
      type: 'webhook',
      url: receiver.url,
      report: 'weekly',
      causes: ['gated'],
      teams: ['ml'],
    };
    const settings = { historyFor: '30d', pool: { team: '{labels.team}', lostAfter: '1s' } };
    const service = await start(settings);
    const report = async (query = '') => (await service.api(`GET /v1/report?since=30d${query}`)).body.rows;
    const resources = { requests: { cpu: '4' }, limits: { 'nvidia.com/gpu': '2' } };
    const ofMl = {
      metadata: { labels: { team: 'ml' } },
      spec: { containers: [{ name: 'runner', image: 'runner:1', resources }] },
    };

    await kubelet.create('own-fault', ranFor(2 * HOUR), ofMl);
    const corrected = await kubelet.create('corrected', ranFor(HOUR, { exitCode: 137 }), ofMl);
    await service.sees('corrected', { cause: { kind: 'exit-error' } });
    await kubelet.emit(corrected, 'Preempted', 'Preempted by a pod on node worker');
    await service.sees('corrected', { cause: { kind: 'preempted' } });
    await kubelet.create('completed', status.succeeded());
    await times(2, (i) =>
      kubelet.create(['idle', 'builder'][i], status.ready(), { spec: { restartPolicy: 'Always' } }),
    );
    await service.sees('idle', 'ready');
    for (const name of ['own-fault', 'completed', 'idle']) await kubelet.delete(name);

    const node = await kubelet.addNode();
    await kubelet.create('comes-back', status.ready(), { node });
    await kubelet.setNodeReady(node, 'Unknown', MINUTE);
    await expect
      .poll(() => report('&by=cause'))
      .toContainEqual(expect.objectContaining({ key: 'node-lost' }));
    await kubelet.setNodeReady(node, 'True');
    await service.sees('comes-back', 'ready');

    const lease = () => service.api('POST /v1/pools/runners/leases', { pod: 'builder', ttl: '24h' });
    const [{ body: heard }] = await times(2, lease);
    clock.advance(15 * MINUTE);
    await kubelet.delete('builder');
    await service.sees('builder', 'gone');
    expect((await service.api(`PUT /v1/leases/${heard.id}`)).body.status).toBe('broken');

    const rows = [
      {
        key: 'ml',
        finished: 2,
        deaths: 2,
        retryable: 1,
        reruns: 0,
        podHours: about(3),
        cpuHours: about(12),
        gpuHours: about(6),
        platformHours: about(1),
      },
      {
        key: kubelet.namespace,
        finished: 2,
        deaths: 1,
        retryable: 1,
        reruns: 0,
        podHours: about(0.5),
        cpuHours: 0,
        gpuHours: 0,
        platformHours: about(0.5),
      },
    ];
    await expect.poll(report).toEqual(rows);
    expect((await report('&by=cause')).map(({ key }) => key)).toEqual([
      'exit-error',
      'preempted',
      'deleted',
      'completed',
    ]);
    expect(await report('&namespace=elsewhere')).toEqual([]);
    const ofTeam = async ({ api }) => {
      const { rows, overTime } = (await api('GET /v1/report?since=30d&by=cause&team=ml&overTime=true')).body;
      return [rows.map(({ key }) => key), overTime.steps.reduce((sum, { retryable }) => sum + retryable, 0)];
    };
    const causesOfMl = [['exit-error', 'preempted'], 1];
    expect(await ofTeam(service)).toEqual(causesOfMl);
    const { deaths } = (await service.api('GET /v1/deaths')).body;
    expect(deaths.map(({ pod }) => pod.name).sort()).toEqual(['builder', 'corrected', 'own-fault']);
    const { buckets } = (await service.api('GET /v1/history/deaths')).body;
    expect(buckets.flatMap(({ counts }) => Object.keys(counts)).sort()).toEqual([
      'deleted',
      'exit-error',
      'preempted',
    ]);
    const csv = await runCli(['report', '--url', service.url, '--by', 'pool', '-o', 'csv']);
    expect(csv).toMatchObject({
      stdout: expect.stringMatching(/^key,deaths,.*\nrunners,3,2,3\.[45]/),
      stderr: expect.stringContaining('upper bound'),
    });

    // Once its hours are over they are read from their totals, and a sink hears of the week.
    await service.stop();
    const diedBy = clock.now();
    while (!((weekToReport(clock.now()) ?? 0) > diedBy)) clock.advance(HOUR);
    const later = await start({ ...settings, alerts: [weekly] });
    const hour = String(Math.floor(Date.parse(deaths[0].at) / HOUR) * HOUR);
    await expect.poll(() => later.deps.store.hours.get(hour)).toEqual({ expiresAt: expect.any(Number) });
    expect((await later.api('GET /v1/report?since=30d')).body.rows).toEqual(rows);
    expect(await ofTeam(later)).toEqual(causesOfMl);
    // As an earlier format added them up, with no team.
    await later.deps.store.totals.update(`${hour}-cause`, (old) => ({
      ...old,
      totals: old.totals.map((total) => total.slice(0, 10)),
    }));
    expect(await ofTeam(later)).toEqual(causesOfMl);
    await expect
      .poll(() => receiver.events)
      .toMatchObject([{ type: 'dev.podvigil.report', data: { rows: [rows[0]] } }]);
  });
});

withCluster('a node that kills runners', () => {
  test('is picked last, never refused, and announced once with the way to cordon it', async () => {
    const { kubelet, clock, start } = await newWorld();
    const receiver = await startReceiver();
    const service = await start({
      alerts: [
        { name: 'ops', type: 'webhook', url: receiver.url, groupWait: 0, causes: ['gated'], suspects: true },
      ],
    });
    const bad = await kubelet.addNode();
    await kubelet.create('on-good', status.ready());
    await kubelet.create('on-bad', status.ready(), { node: bad });
    await kubelet.create('done', status.succeeded());
    const message = 'nvidia-container-cli: initialization error: nvml error: driver/library version mismatch';
    await times(10, (i) =>
      kubelet.create(`job-${i}`, status.failed({ code: 128, reason: 'StartError', message }), { node: bad }),
    );

    const nodes = async () => (await service.api('GET /v1/nodes')).body.nodes;
    await clock.poll(nodes).toMatchObject([
      { name: bad, suspect: true, deaths: 10, successes: 0, risk: { reason: 'Suspect' } },
      { name: kubelet.node, suspect: false, ready: true, deaths: 0, successes: 1 },
    ]);
    const select = async (query = '') =>
      (await service.api(`GET /v1/pools/runners/select?${query}`)).body.pod.name;
    expect(new Set(await times(20, () => select()))).toEqual(new Set(['on-good']));
    expect(await select('exclude=on-good')).toBe('on-bad');
    expect((await runCli(['nodes', '--url', service.url])).stdout).toMatch(
      new RegExp(`${bad} +yes +yes +10 +0`),
    );
    const opened = {
      type: 'dev.podvigil.incident.opened',
      data: {
        summary: expect.stringContaining('node-fault'),
        hint: expect.stringContaining(`kubectl cordon ${bad}`),
      },
    };
    await expect.poll(() => receiver.events).toMatchObject([opened]);

    clock.advance(25 * HOUR);
    await clock
      .poll(() => receiver.events, 10 * SECOND)
      .toMatchObject([opened, { type: 'dev.podvigil.incident.resolved' }]);
    await service.sees('on-bad', { risk: null });
  });
});
