import { expect, test } from 'vitest';
import { Client, DoomedError, WaitTimeoutError } from '../../client/index.ts';
import { MINUTE, SECOND } from '../../shared/lib/time.ts';
import { runCli } from '../support/cli.ts';
import { status, times } from '../support/kubelet.ts';
import { BACKENDS, holdableWatches, newWorld, withCluster } from '../support/world.ts';

const openWaits = async (service) =>
  Number((await service.api('GET /metrics')).body.match(/^podvigil_open_waits (\d+)/m)?.[1] ?? 0);

withCluster('waiting', () => {
  test('a waiter hears of a Kueue eviction and of a start error, with the reason', async () => {
    const { kubelet, start } = await newWorld();
    const service = await start();
    const [evicted, broken] = ['evicted', 'broken'].map((name) =>
      runCli(['wait', `${kubelet.namespace}/${name}`, '--url', service.url]),
    );
    await expect.poll(() => openWaits(service)).toBe(2);

    await kubelet.create('evicted', status.waiting());
    await kubelet.set(
      'evicted',
      status.disrupted(
        status.waiting(),
        'WorkloadEvictedDueToPodsReadyTimeout',
        'TerminationTarget',
        'Exceeded the PodsReady timeout ml/train',
      ),
    );
    await kubelet.create(
      'broken',
      status.failed({
        code: 128,
        reason: 'StartError',
        message: 'exec: "/bin/bash": stat /bin/bash: no such file or directory',
      }),
    );

    expect(await evicted).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringMatching(
        /Preempted by Kueue: WorkloadEvictedDueToPodsReadyTimeout.*Last known: ContainersNotReady.*Hint:/s,
      ),
    });
    expect(await broken).toMatchObject({ code: 1, stderr: expect.stringContaining('/bin/bash') });
    expect(
      (await runCli(['wait', `${kubelet.namespace}/broken`, '--for', 'stopped', '--url', service.url])).code,
    ).toBe(0);
    expect(
      (await runCli(['wait', `${kubelet.namespace}/never`, '--timeout', '1s', '--url', service.url])).code,
    ).toBe(124);
  });

  test('a dead predecessor dooms nothing if it was gone at the start, or is ruled out', async () => {
    const { kubelet, start } = await newWorld();
    const watches = holdableWatches();
    const service = await start({}, watches);
    const client = new Client({ url: service.url });
    const name = `${kubelet.namespace}/runner`;
    const { metadata } = await kubelet.create('runner', status.failed());
    await service.sees('runner', 'failed');

    await expect(client.waitUntilReady(name)).rejects.toThrow(DoomedError);
    for (const ruledOut of [
      { notUid: metadata.uid },
      { createdAfter: new Date() },
      { createdAfter: metadata.creationTimestamp },
    ]) {
      await expect(client.waitUntilReady(name, { ...ruledOut, timeout: 200 })).rejects.toThrow(
        WaitTimeoutError,
      );
    }

    // The table has not heard of the delete when the wait begins.
    watches.hold();
    await kubelet.delete('runner');
    const waiting = client.waitUntilReady(name);
    await expect.poll(() => openWaits(service)).toBe(1);
    watches.release();
    const successor = await kubelet.create('runner', status.ready());
    expect((await waiting).uid).toBe(successor.metadata.uid);
    await expect
      .poll(() => client.wait(name, { uid: metadata.uid }))
      .toMatchObject({
        outcome: 'doomed',
        pod: { state: 'gone' },
      });
  });

  test.each(BACKENDS)(
    'a pod that comes and goes between two requests of one wait is not missed (%s)',
    async (backend) => {
      const { kubelet, start } = await newWorld(backend);
      const service = await start();
      const path = `GET /v1/pods/${kubelet.namespace}/brief/wait?timeout=0`;
      const { resume } = (await service.api(path)).body;
      await kubelet.create('brief', status.failed());
      await kubelet.delete('brief');
      await service.sees('brief', 'gone');

      expect((await service.api(`${path}&resume=${resume}`)).body).toMatchObject({
        outcome: 'doomed',
        pod: { cause: { kind: 'exit-error' } },
      });
      expect((await service.api(path)).body).toMatchObject({ outcome: 'timeout', pod: null });
    },
  );

  test.each(BACKENDS)(
    'a group is met at its count, and doomed by any one of its pods (%s)',
    async (backend) => {
      const { kubelet, start } = await newWorld(backend);
      const service = await start();
      const client = new Client({ url: service.url });
      const of = (job) => ({ metadata: { labels: { job } } });
      await times(3, (i) => kubelet.create(`good-${i}`, undefined, of('good')));
      await times(3, (i) => kubelet.create(`bad-${i}`, undefined, of('bad')));
      const [good, bad] = ['good', 'bad'].map((job) =>
        client.waitForGroup('runners', { selector: `job=${job}`, count: 3 }),
      );
      await expect.poll(() => openWaits(service)).toBe(2);

      await kubelet.set('bad-0', status.ready());
      await kubelet.delete('bad-2');
      await times(3, (i) => kubelet.set(`good-${i}`, status.ready()));
      expect(await good).toMatchObject({
        outcome: 'met',
        pods: [{ state: 'ready' }, { state: 'ready' }, { state: 'ready' }],
      });
      expect((await bad).outcome).toBe('doomed');
      expect((await bad).pods[0]).toMatchObject({ name: 'bad-2', cause: { kind: 'deleted' } });
    },
  );

  test('a group that has just ended and gone answers a wait for its end, unless another has taken its place', async () => {
    const { kubelet, clock, start } = await newWorld();
    const service = await start();
    const ended = (base, code, since) => ({
      ...base,
      containerStatuses: [status.container(status.exit({ code, since }))],
    });
    const run = async (job, count, end) => {
      await times(count, (i) =>
        kubelet.create(`${job}-${i}`, status.ready(), { metadata: { labels: { job } } }),
      );
      await times(count, (i) => kubelet.set(`${job}-${i}`, end));
      await times(count, (i) =>
        kubelet.delete(`${job}-${i}`).then(() => service.sees(`${job}-${i}`, 'gone')),
      );
    };
    const ask = async (job, count, more) =>
      (
        await service.api(
          `GET /v1/pools/runners/wait?for=succeeded&selector=job=${job}&count=${count}&${more}`,
        )
      ).body;
    const outcome = async (job, count) => {
      const { outcome, resume } = await ask(job, count, 'timeout=0');
      expect(outcome).toBe('timeout');
      clock.advance(2 * SECOND);
      return (await ask(job, count, `timeout=0&resume=${resume}`)).outcome;
    };
    // The cluster dates the pods' creation, so they are made to end after that.
    clock.advance(MINUTE);
    await run('good', 2, ended(status.succeeded(), 0, -30 * SECOND));
    await run('bad', 1, status.failed());
    await run('again', 1, ended(status.succeeded(), 0, 5 * SECOND));
    await kubelet.create('successor', status.ready(), { metadata: { labels: { job: 'again' } } });
    await service.sees('successor', 'ready');
    clock.advance(2 * SECOND);

    expect([await outcome('good', 2), await outcome('bad', 1)]).toEqual(['met', 'doomed']);
    const held = ask('good', 2, 'timeout=25s');
    await clock.poll(() => Promise.race([held, {}])).toMatchObject({ outcome: 'met' });
    expect(await outcome('again', 1)).toBe('timeout');
    clock.advance(5 * MINUTE);
    expect([await outcome('good', 2), await outcome('bad', 1)]).toEqual(['timeout', 'timeout']);
  });

  test('a client that hangs up leaves no wait and no lease behind', async () => {
    const { kubelet, start } = await newWorld();
    const service = await start({ pool: { maxLeasesPerPod: 1 } });
    const hangUp = new AbortController();
    const { signal } = hangUp;
    const requests = Promise.allSettled([
      fetch(`${service.url}/v1/pods/${kubelet.namespace}/runner/wait`, { signal }),
      fetch(`${service.url}/v1/pools/runners/leases`, { method: 'POST', body: '{"wait":"25s"}', signal }),
    ]);
    await expect.poll(() => openWaits(service)).toBe(2);
    hangUp.abort();
    await requests;

    await expect.poll(() => openWaits(service), { timeout: 15_000 }).toBe(0);
    await kubelet.create('runner', status.ready());
    expect((await service.api('POST /v1/pools/runners/leases', { wait: '20s' })).status).toBe(201);
  });
});
