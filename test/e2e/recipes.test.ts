import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { expect, test } from 'vitest';
import { DEFAULT_URL } from '../../client/connection.ts';
import { runCli, startCli } from '../support/cli.ts';
import { jobsIn } from '../support/jobs.ts';
import { ago, status, times } from '../support/kubelet.ts';
import { startReceiver } from '../support/receiver.ts';
import { ROOT, tool } from '../support/tools.ts';
import { newWorld, withCluster } from '../support/world.ts';

const TOKEN = 'a-token-0123456789';
const example = (name) => join(ROOT, 'examples', name);

/** A real build needs a kubelet. This docker reports its calls on stdout, and fails to remove a builder. */
function dockerIn(folder, build) {
  const script = `#!/bin/sh\necho "$2 $POD_NAME $7"\ncase $2 in build) ${build} ;; rm) exit 1 ;; esac\n`;
  writeFileSync(join(folder, 'docker'), script, { mode: 0o755 });
  return { PATH: `${folder}:${process.env.PATH}` };
}

withCluster('the recipes', () => {
  test('buildx: each attempt makes and removes its own builder', async () => {
    const { kubelet, folder, start } = await newWorld();
    await times(2, (i) => kubelet.create(`builder-${i}`, status.ready()));
    const service = await start({ pool: { preset: 'buildx' } });
    await service.counts({ ready: 2 });
    // Its first build hangs, as one on a dead pod does.
    const env = dockerIn(folder, `! mkdir ${folder}/hung 2>/dev/null || sleep 300`);
    const args = [
      'run',
      '--url',
      service.url,
      '--pool',
      'runners',
      '--retries',
      '1',
      '--linger',
      '100ms',
      '--',
      example('buildx-build.sh'),
      '.',
    ];
    const build = startCli(args, { env });

    await expect.poll(() => build.stdout).toMatch(/^build /m);
    const [, first] = build.stdout.split(' ');
    const second = first === 'builder-0' ? 'builder-1' : 'builder-0';
    await kubelet.set(first, status.disrupted(status.failed({ code: 143 }), 'EvictionByEvictionAPI'));
    const attempt = (pod) => [
      `create ${pod} kube-pod://${pod}?namespace=${kubelet.namespace}&container=buildkitd`,
      `rm ${pod} `,
    ];
    const { code, stdout, stderr } = await build.done;
    expect({ code, stdout }).toEqual({ code: 0, stdout: `build ${first} \nbuild ${second} \n` });
    expect(stderr.match(/^(create|rm) .*/gm)).toEqual([...attempt(first), ...attempt(second)]);
  });

  test('buildx: it can go by TCP, and with --fail-open it builds with no pod', async () => {
    const { kubelet, folder, start } = await newWorld();
    await kubelet.create('builder', status.ready());
    const service = await start({ pool: { preset: 'buildx' } });
    await service.counts({ ready: 1 });
    const build = () =>
      runCli(
        [
          'run',
          '--url',
          service.url,
          '--pool',
          'runners',
          '--fail-open',
          '--',
          example('buildx-build.sh'),
          '.',
        ],
        {
          env: { ...dockerIn(folder, 'exit 0'), BUILDKIT_TCP: '1' },
        },
      );

    expect(await build()).toMatchObject({
      code: 0,
      stdout: 'build builder \n',
      stderr: expect.stringContaining('create builder tcp://192.0.2.10:1234\n'),
    });
    await service.stop();
    expect(await build()).toMatchObject({ code: 0, stdout: 'build  \n' });
  });

  test('Kueue: a launch hears of its eviction, and that it may be submitted again', async () => {
    const { kubelet, start } = await newWorld();
    const service = await start();
    const launch = (name) =>
      startCli([`${kubelet.namespace}/${name}`], {
        command: [process.execPath, example('kueue-launch.mjs')],
        env: { PODVIGIL_URL: service.url },
      }).done;
    const launches = [launch('evicted'), launch('admitted')];
    await kubelet.create(
      'evicted',
      status.disrupted(status.waiting(), 'WorkloadEvictedDueToPreempted', 'TerminationTarget'),
    );
    await kubelet.create('admitted', status.ready());

    expect(await Promise.all(launches)).toMatchObject([
      { code: 75, stderr: expect.stringContaining('Preempted by Kueue') },
      { code: 0, stdout: 'admitted is ready at 192.0.2.10\n' },
    ]);
  });

  test('GitLab: the alert names and links the job, and the failed pod is kept for the runner to read', async () => {
    const [{ kubelet, start }, slack] = await Promise.all([newWorld(), startReceiver()]);
    const { pools, alerts } = load(readFileSync(example('ci-runners.yaml'), 'utf8'));
    for (const pool of Object.values(pools)) pool.namespace = kubelet.namespace;
    const service = await start({ pools, alerts: [{ ...alerts[0], url: slack.url, groupWait: 0 }] });
    const url = 'https://gitlab.example.com/shop/cart/-/jobs/812';
    const killed = status.failed({ code: 137, reason: 'OOMKilled' });
    killed.containerStatuses[0].name = 'build';

    await kubelet.create('runner-a1', killed, {
      metadata: {
        labels: { 'job.runner.gitlab.com/pod': 'runner-a1' },
        annotations: { 'job.runner.gitlab.com/name': 'compile', 'job.runner.gitlab.com/url': url },
      },
      spec: { containers: [{ name: 'build', image: 'runner:1' }] },
    });

    await expect.poll(() => slack.events).toHaveLength(1);
    for (const text of ['Job compile', 'oom-killed', url])
      expect(JSON.stringify(slack.events)).toContain(text);
    const { pool, reap } = await service.pod('runner-a1');
    expect({ pool, reap }).toMatchObject({
      pool: 'gitlab',
      reap: { decision: 'keep', dueAt: expect.any(String) },
    });
  });

  test.skipIf(!tool('jq'))('shell: a wait for a Job ends with its result', async () => {
    const world = await newWorld();
    const service = await world.start({}, { variables: { PODVIGIL_TOKEN: TOKEN } });
    const jobs = jobsIn(world);
    const waitFor = (name, token = TOKEN) =>
      runCli([`${world.kubelet.namespace}/${name}`], {
        command: [example('wait-for-job.sh')],
        env: { PODVIGIL_URL: service.url, PODVIGIL_TOKEN: token },
      });
    const waits = [waitFor('good'), waitFor('bad'), waitFor('good', 'wrong')];
    const holds = (type) => ({ type, status: 'True' });
    const [startTime, completionTime] = [ago(5000), ago()];
    for (const name of ['good', 'bad']) await jobs.create(name);

    await world.plane.kube('PATCH', `${jobs.path}/good/status`, {
      status: {
        startTime,
        completionTime,
        succeeded: 1,
        conditions: [holds('SuccessCriteriaMet'), holds('Complete')],
      },
    });
    await world.plane.kube('PATCH', `${jobs.path}/bad/status`, {
      status: { startTime, conditions: [{ ...holds('FailureTarget'), reason: 'DeadlineExceeded' }] },
    });

    expect(await Promise.all(waits)).toMatchObject([
      { code: 0, stderr: '' },
      { code: 1, stderr: expect.stringMatching(/deadline/i) },
      { code: 2, stderr: expect.stringMatching(/token/i) },
    ]);
  });

  test.skipIf(!tool('python3'))('Python: work stands in line, and is ended when its pod dies', async () => {
    const { kubelet, start } = await newWorld();
    await kubelet.create('builder', status.ready());
    const service = await start({ pool: { maxLeasesPerPod: 1 } });
    const work = (script) =>
      startCli([example('with_pod.py'), 'runners', 'sh', '-c', script], {
        command: [tool('python3')],
        env: { PODVIGIL_URL: service.url },
      });
    const demand = async () => (await service.api('GET /v1/pools/runners/demand')).body;
    const first = work('echo "$POD_IP"; exec sleep 300');
    await expect.poll(() => first.stdout).toBe('192.0.2.10\n');
    const second = work('exit 4');
    await expect.poll(demand).toMatchObject({ leases: 1, waiting: 1 });

    await kubelet.set('builder', status.failed({ code: 137, reason: 'OOMKilled' }));
    await kubelet.create('replacement', status.ready());

    expect(await first.done).toMatchObject({ code: 1, stderr: expect.stringMatching(/memory/i) });
    expect(await second.done).toMatchObject({ code: 4, stderr: '' });
    await expect.poll(demand).toMatchObject({ leases: 0, waiting: 0 });
  });

  test.skipIf(!tool('go'))(
    "Terraform: a Go controller's context is cancelled when its runner's node reboots",
    { timeout: 240_000 },
    async () => {
      const { kubelet, folder, start } = await newWorld();
      const program = join(folder, 'controller');
      execFileSync(
        tool('go'),
        ['build', '-gcflags=all=-N -l', '-o', program, example('terraform-lease.go')],
        {
          env: {
            ...process.env,
            CGO_ENABLED: '0',
            GOTOOLCHAIN: 'local',
            GOCACHE: join(tmpdir(), 'podvigil-go-cache'),
          },
        },
      );
      // It is not run against the default, where a developer's own service may be listening.
      expect(readFileSync(program).includes(DEFAULT_URL)).toBe(true);
      await kubelet.create('tf-runner', status.ready());
      const service = await start();
      const controller = startCli(['runners', 'tf-runner'], {
        command: [program],
        env: { PODVIGIL_URL: `${service.url}/` },
      });
      await expect.poll(() => controller.stdout).toBe('leased\n');

      await kubelet.reboot(kubelet.node);
      expect(await controller.done).toMatchObject({
        code: 75,
        stderr: `Killed when node ${kubelet.node} rebooted.\n`,
      });
    },
  );
});
