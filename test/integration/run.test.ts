import { existsSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { runCli, startCli } from '../support/cli.ts';
import { status, times } from '../support/kubelet.ts';
import { newWorld, withCluster } from '../support/world.ts';

const run = (service, flags, script, options = {}) =>
  startCli(['run', '--url', service.url, '--pool', 'runners', ...flags, '--', 'sh', '-c', script], options);
const lines = (command) => command.stdout.split('\n').filter(Boolean);
const line = async (command, index) => {
  await expect.poll(() => lines(command).length).toBeGreaterThan(index);
  return lines(command)[index];
};
const isAlive = (pid) =>
  existsSync(`/proc/${pid}`) && !/\) Z/.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
const preempted = () => status.disrupted(status.failed({ code: 137 }), 'PreemptionByScheduler');
const BLOCK = 'echo $POD_NAME; sleep 300';

withCluster('podvigil run', () => {
  async function withPods(count, pool = {}) {
    const world = await newWorld();
    await times(count, (i) => world.kubelet.create(`runner-${i}`, status.ready()));
    const service = await world.start({ pool: { maxLeasesPerPod: 1, ...pool } });
    await service.counts({ ready: count });
    return { ...world, service };
  }

  test('a command blocked on its dead pod is ended, runs again on another, and exits 75 when retries run out', async () => {
    const { kubelet, service } = await withPods(3);
    // One grandchild leaves the process group and ignores SIGTERM.
    const command = run(
      service,
      ['--retries', '1', '--kill-after', '300ms'],
      `setsid sh -c 'trap "" TERM; sleep 300' & echo $POD_NAME $!; wait`,
    );
    const [first, stray] = (await line(command, 0)).split(' ');
    await kubelet.set(first, preempted());
    const [second] = (await line(command, 1)).split(' ');
    expect(second).not.toBe(first);
    await expect.poll(() => isAlive(stray)).toBe(false);

    await kubelet.set(second, preempted());
    expect(await command.done).toMatchObject({
      code: 75,
      stderr: expect.stringMatching(/Trying again.*Preempted by/s),
    });
    expect(lines(command)).toHaveLength(2);
  });

  test("there is no retry for the work's own fault, nor for a pod that may still run unless asked", async () => {
    const { kubelet, service } = await withPods(4);
    const [oom, forced, allowed] = [[], [], ['--retry-lost']].map((flags) =>
      run(service, ['--retries', '1', ...flags], BLOCK),
    );
    const names = await Promise.all([oom, forced, allowed].map((command) => line(command, 0)));
    await kubelet.set(names[0], status.failed({ code: 137, reason: 'OOMKilled' }));
    await Promise.all(names.slice(1).map((name) => kubelet.delete(name)));

    for (const command of [oom, forced])
      expect([(await command.done).code, lines(command).length]).toEqual([75, 1]);
    expect(names).not.toContain(await line(allowed, 1));
    expect((await allowed.kill('SIGTERM')).code).toBe(143);
  });

  test('it passes on the environment, stdin, signals and the exit code, and always releases its lease', async () => {
    const { kubelet, service } = await withPods(1, { preset: 'buildx' });
    const { namespace } = kubelet;
    const echoed = await run(service, [], 'cat; echo $POD_NAMESPACE $POD_IP:$POD_PORT $BUILDKIT_HOST', {
      input: 'stdin\n',
    }).done;
    expect(echoed).toMatchObject({
      code: 0,
      stdout: `stdin\n${namespace} 192.0.2.10:1234 kube-pod://runner-0?namespace=${namespace}&container=buildkitd\n`,
    });

    const trapping = run(service, [], 'trap "exit 42" INT; echo up; while :; do sleep 0.1; done');
    await line(trapping, 0);
    expect((await run(service, [], 'true').done).code).toBe(69);
    expect((await trapping.kill('SIGINT')).code).toBe(42);
    expect((await run(service, ['--timeout', '2s'], BLOCK).done).code).toBe(124);
    expect(
      (await runCli(['run', '--url', service.url, '--pool', 'runners', '--', 'no-such-command'])).code,
    ).toBe(127);
    expect((await run(service, [], 'exit 7').done).code).toBe(7);
    expect((await service.api('POST /v1/pools/runners/leases')).status).toBe(201);
  });

  test('a death that is reported just after the command failed counts as a broken lease', async () => {
    const { kubelet, service } = await withPods(1);
    const command = run(service, [], 'echo $$; exit 1');
    const pid = await line(command, 0);
    await expect.poll(() => isAlive(pid)).toBe(false);
    await kubelet.set('runner-0', preempted());
    expect((await command.done).code).toBe(75);
  });

  test('an outage of the service kills no command, but a restart of its pod meanwhile does', async () => {
    const { kubelet, spawn } = await newWorld();
    await times(2, (i) =>
      kubelet.create(`runner-${i}`, status.ready(), { spec: { restartPolicy: 'Always' } }),
    );
    const service = await spawn();
    const [survivor, victim] = [0, 1].map((i) =>
      run(service, ['--pod', `runner-${i}`, '--ttl', '2s'], BLOCK),
    );
    await Promise.all([line(survivor, 0), line(victim, 0)]);

    await service.kill('SIGTERM');
    const leasesExpireAt = Date.now() + 2000;
    await expect.poll(() => survivor.stderr).toContain('the work goes on');
    expect((await run(service, [], 'true').done).code).toBe(69);
    expect(await run(service, ['--fail-open'], 'echo "[$POD_NAME]"').done).toMatchObject({
      code: 0,
      stdout: '[]\n',
    });
    await kubelet.set('runner-1', status.ready({ restartCount: 1 }));
    await expect.poll(() => Date.now()).toBeGreaterThan(leasesExpireAt);
    await spawn({}, { args: ['--port', new URL(service.url).port] });

    expect(await victim.done).toMatchObject({ code: 75, stderr: expect.stringContaining('restarted') });
    await expect.poll(() => survivor.stderr).toContain('watching the pod again');
    await kubelet.set('runner-0', preempted());
    expect((await survivor.done).code).toBe(75);
  });
});
