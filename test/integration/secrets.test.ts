import { expect, test } from 'vitest';
import { SECOND } from '../../shared/lib/time.ts';
import { runCli } from '../support/cli.ts';
import { jobsIn } from '../support/jobs.ts';
import { ago, status } from '../support/kubelet.ts';
import { serveLogs } from '../support/kubelet-logs.ts';
import { startReceiver } from '../support/receiver.ts';
import { newWorld, withCluster } from '../support/world.ts';

const OWNED = {
  metadata: { ownerReferences: [{ apiVersion: 'batch/v1', kind: 'Job', name: 'build', uid: 'job-uid' }] },
};
const SOURCES = ['exit', 'probe', 'owner'];
const said = (source) => `${source} https://ci:hunter1@git.example DB_PASSWORD=hunter2 acme_hunter3`;
const masked = (source) => `${source} https://[redacted]@git.example DB_PASSWORD=[redacted] [redacted]`;

withCluster('secrets', () => {
  test("one in a termination message, a probe's Event or an owner's Event goes no further", async () => {
    const world = await newWorld();
    const { plane, kubelet, clock, folder, start } = world;
    const { namespace } = kubelet;
    const receiver = await startReceiver(clock);
    await serveLogs(plane, kubelet.node, `${said('log')}\n`);
    const sink = { type: 'webhook', url: receiver.url, logTail: true };
    const service = await start({
      pool: { explainOnOwner: true, redact: ['acme_\\w+'] },
      alerts: [
        { ...sink, name: 'incidents' },
        { ...sink, name: 'pods', per: 'pod' },
      ],
    });

    await kubelet.create('exited', status.failed({ message: said('exit') }), OWNED);
    const probed = await kubelet.create('probed', status.ready(), OWNED);
    await kubelet.emit(probed, 'Unhealthy', `Liveness probe failed: ${said('probe')}`);
    await kubelet.emit(probed, 'Killing', 'Container runner failed liveness probe, will be restarted');
    await kubelet.set('probed', status.failed({ code: 137 }));
    const { uid } = (await jobsIn(world).create('refused')).metadata;
    await plane.kube('POST', `/api/v1/namespaces/${namespace}/events`, {
      metadata: { name: 'refusal' },
      involvedObject: { apiVersion: 'batch/v1', kind: 'Job', namespace, name: 'refused', uid },
      reason: 'FailedCreate',
      message: `Error creating: admission webhook "policy.example" denied the request: ${said('owner')}`,
      lastTimestamp: ago(),
    });

    const left = async () => (await kubelet.events()).filter(({ source }) => source.component === 'podvigil');
    const sourcesIn = (value) => SOURCES.filter((source) => JSON.stringify(value).includes(masked(source)));
    await clock.poll(async () => sourcesIn(await left()), 5 * SECOND).toEqual(SOURCES);
    await clock.poll(() => sourcesIn(receiver.events), 5 * SECOND).toEqual(SOURCES);
    await service.sees('exited', { logTail: `${masked('log')}\n` });

    const paths = [
      ...['exited', 'probed'].map((name) => `pods/${namespace}/${name}`),
      `jobs/${namespace}/refused/wait?timeout=0s`,
      ...['pools/runners/pods', 'history', 'report', 'incidents', 'alerts/deliveries', 'status'],
    ];
    const answers = await Promise.all(paths.map((path) => service.api(`GET /v1/${path}`)));
    expect(answers.map(({ status }) => status)).toEqual(paths.map(() => 200));
    expect(sourcesIn(answers)).toEqual(SOURCES);
    await service.stop();
    const { stdout: exported } = await runCli(['export', '--data', folder]);
    expect(sourcesIn(exported)).toEqual(SOURCES);

    const outlets = { sinks: receiver.attempts, answers, log: service.lines, events: await left(), exported };
    for (const [name, outlet] of Object.entries(outlets))
      expect(JSON.stringify(outlet), name).not.toContain('hunter');
  });

  test('a pattern that runs away costs the message and the log, and the pod is still judged', async () => {
    const { plane, kubelet, start } = await newWorld();
    const slow = `${'a'.repeat(60)}!`;
    await serveLogs(plane, kubelet.node, slow);
    const service = await start({ pool: { redact: ['(a+)+$'] } });
    const { metadata } = await kubelet.create('runner', status.failed({ message: slow }));
    await expect.poll(async () => (await service.deps.store.pods.get(metadata.uid))?.log).toBe('done');
    expect(await service.pod('runner')).toMatchObject({
      cause: { kind: 'exit-error', message: '[redacted]' },
      logTail: null,
    });
  });
});
