import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Client, LeaseBrokenError } from '../../client/index.ts';
import { CLI, runCli, startCli } from '../support/cli.ts';
import { status, times } from '../support/kubelet.ts';
import { newWorld, withCluster } from '../support/world.ts';

const RELEASE = `'${process.execPath}' '${CLI}' release`;
/** Blocks until the test calls `proceed`. */
const PAUSE = 'until [ -e proceed ]; do sleep 0.05; done';
const lines = (command) => command.stdout.split('\n').filter(Boolean);
const line = async (command, index) => {
  await expect.poll(() => lines(command).length).toBeGreaterThan(index);
  return lines(command)[index];
};
const says = (command, words) => expect.poll(() => command.stderr).toContain(words);
const preempted = () => status.disrupted(status.failed({ code: 137 }), 'PreemptionByScheduler');

withCluster('retries', () => {
  async function withPods(count) {
    const { kubelet, folder, start } = await newWorld();
    await times(count, (i) => kubelet.create(`runner-${i}`, status.ready()));
    const service = await start({ pool: { maxLeasesPerPod: 1 } });
    await service.counts({ ready: count });
    return {
      kubelet,
      service,
      folder,
      client: new Client({ url: service.url }),
      /** `shell` is a command line in which "$@" is podvigil, to give it a stdin as a shell does. */
      run: (flags, script, shell = 'exec "$@"') =>
        startCli(
          [
            'run',
            '--url',
            service.url,
            '--pool',
            'runners',
            '--retries',
            '1',
            ...flags,
            '--',
            'sh',
            '-c',
            script,
          ],
          { cwd: folder, command: ['sh', '-c', shell, 'sh', process.execPath, CLI] },
        ),
      proceed: () => writeFileSync(join(folder, 'proceed'), ''),
      /** As in a rollout: the pod is deleted, and its container then exits. */
      async stop(name, code = 143) {
        await kubelet.delete(name, 30);
        await kubelet.set(name, status.failed({ code }));
      },
    };
  }

  test('a command that exits 0 after its pod stopped in order is not run again', async () => {
    const { run, stop, proceed } = await withPods(2);
    const command = run([], `echo $POD_NAME; ${PAUSE}; echo tidied`);
    const pod = await line(command, 0);
    await stop(pod);
    await says(command, 'has 10s to end by itself');
    proceed();
    expect(await command.done).toMatchObject({
      code: 0,
      stdout: `${pod}\ntidied\n`,
      stderr: expect.stringContaining('not retrying: the work succeeded'),
    });
  });

  test.each([
    ['fails while it lingers', '1h', 143, `${PAUSE}; exit 1`],
    [
      'outlasts --linger, and exits 0 only when told to end',
      '100ms',
      143,
      'trap "exit 0" TERM; sleep 300 & wait',
    ],
    ['loses its pod to SIGKILL', '1h', 137, 'sleep 300'],
  ])('a command that %s is run again', async (_, linger, code, rest) => {
    const { run, stop, proceed } = await withPods(2);
    const command = run(
      ['--pod', 'runner-0', '--linger', linger],
      `echo $POD_NAME; [ $POD_NAME = runner-1 ] && exit; ${rest}`,
    );
    await line(command, 0);
    await stop('runner-0', code);
    await says(command, code === 137 ? 'Trying again' : 'stopped in order');
    proceed();
    expect(await command.done).toMatchObject({ code: 0, stdout: 'runner-0\nrunner-1\n' });
  });

  test('after podvigil release the pod is free, and its death neither ends nor repeats the command', async () => {
    const { run, kubelet, service, proceed } = await withPods(2);
    const command = run(
      ['--pod', 'runner-0'],
      `${RELEASE} && ${RELEASE} && echo $PODVIGIL_RELEASE_URL; ${PAUSE}; echo uploaded; exit 3`,
    );
    const url = await line(command, 0);
    const { body: lease } = await service.api('POST /v1/pools/runners/leases', { pod: 'runner-0' });
    expect(lease.status).toBe('held');
    for (const PODVIGIL_RELEASE_URL of ['', `${url}-wrong`])
      expect(await runCli(['release'], { env: { PODVIGIL_RELEASE_URL } })).toMatchObject({
        code: 2,
        stderr: expect.stringContaining('PODVIGIL_RELEASE_URL'),
      });

    await kubelet.set('runner-0', preempted());
    expect((await service.api(`PUT /v1/leases/${lease.id}?wait=25s`)).body.status).toBe('broken');
    proceed();
    expect(await command.done).toMatchObject({
      code: 3,
      stdout: `${url}\nuploaded\n`,
      stderr: 'podvigil: not retrying: the work failed after it had released its pod\n',
    });
  });

  test('run says why it leaves a retry unused', async () => {
    const { run, kubelet } = await withPods(4);
    const [oom, forced, interrupted, deaf] = [0, 1, 2, 3].map((i) =>
      run(['--pod', `runner-${i}`], `${i === 3 ? 'trap "echo ignored" HUP;' : ''} echo up; ${PAUSE}`),
    );
    await Promise.all([oom, forced, interrupted, deaf].map((command) => line(command, 0)));
    const podless = await run([], 'true').done;
    await kubelet.set('runner-0', status.failed({ code: 137, reason: 'OOMKilled' }));
    await kubelet.delete('runner-1');
    interrupted.kill('SIGTERM');
    deaf.kill('SIGHUP');
    await line(deaf, 1);
    await kubelet.set('runner-3', preempted());

    const because = (code, why) => ({ code, stderr: expect.stringMatching(`not retrying: .*${why}`) });
    expect([
      podless,
      ...(await Promise.all([oom, forced, interrupted, deaf].map(({ done }) => done))),
    ]).toMatchObject([
      because(69, '--wait'),
      because(75, 'oom-killed'),
      because(75, '--retry-lost'),
      because(143, 'SIGTERM'),
      because(75, 'SIGHUP'),
    ]);
  });

  /** The first attempt runs `first` and loses its pod. The second prints its input. */
  async function retryWithStdin(shell, first = 'cat', second = 'cat') {
    const { run, kubelet, folder } = await withPods(2);
    writeFileSync(join(folder, 'input'), 'one\ntwo\n');
    const script = `if [ $POD_NAME = runner-0 ]; then ${first}; echo up; sleep 300; else ${second}; echo again; fi`;
    const command = run(['--pod', 'runner-0'], script, shell);
    await expect.poll(() => command.stdout).toContain('up\n');
    await kubelet.set('runner-0', preempted());
    return command.done;
  }
  const WITHOUT_PERL = 'ln -s $(command -v sh) $(command -v cat) $(command -v sleep) .; PATH=$PWD;';

  test.each([
    ['a file', 'exec "$@" <input', 'one\ntwo\n'],
    ['an unlinked file, from where it stood', 'exec <input; rm input; read skipped; exec "$@"', 'two\n'],
    ['/dev/null, even without perl', `${WITHOUT_PERL} exec "$@" </dev/null`, ''],
    ['an empty pipe', ': | { cat; "$@"; }', ''],
    ['an empty socket', 'cat; exec "$@"', ''],
  ])('a retry gets the same stdin from %s', async (_, shell, input) => {
    expect(await retryWithStdin(shell)).toMatchObject({ code: 0, stdout: `${input}up\n${input}again\n` });
  });

  test('a pipe that stays open and idle does not prevent a retry', async () => {
    expect(await retryWithStdin('mkfifo idle; exec "$@" <>idle', ':', ':')).toMatchObject({
      code: 0,
      stdout: 'up\nagain\n',
    });
  });

  test.each([
    ['a pipe', 'cat input | "$@"', 'read line', 'cannot be replayed'],
    [
      'a pipe whose input came late',
      'mkfifo late; exec "$@" <>late',
      'echo one >late; read line',
      'cannot be replayed',
    ],
    ['a file, without perl', `${WITHOUT_PERL} exec "$@" <input`, 'read line', 'without perl'],
  ])('there is no retry after reading from %s', async (_, shell, first, why) => {
    expect(await retryWithStdin(shell, first)).toMatchObject({
      code: 75,
      stdout: 'up\n',
      stderr: expect.stringMatching(`not retrying: .*${why}.*< /dev/null`),
    });
  });

  test.each([
    ['a pipe', 'cat input | while read x; do x=$x "$@"; done'],
    ['a file', 'while read x; do x=$x "$@"; done <input'],
  ])('run takes nothing from a loop that reads %s', async (_, shell) => {
    const { run, folder } = await withPods(1);
    writeFileSync(join(folder, 'input'), 'one\ntwo\n');
    expect(await run([], 'echo $x', shell).done).toMatchObject({ code: 0, stdout: 'one\ntwo\n', stderr: '' });
  });

  test('withPod keeps the result of work that returns after an orderly stop, whatever its linger', async () => {
    const { client, stop } = await withPods(2);
    const warnings = [];
    const options = { pod: 'runner-0', retries: 1, linger: 0, onWarning: (text) => warnings.push(text) };
    const result = await client.withPod('runners', options, async ({ name }, signal) => {
      await stop(name);
      await expect.poll(() => warnings.join()).toContain('stopped in order');
      return { name, aborted: signal.aborted };
    });
    expect(result).toEqual({ name: 'runner-0', aborted: false });
  });

  test("withPod's linger still watches for a death after an error, and says why it does not retry", async () => {
    const { client, stop } = await withPods(1);
    const warnings = [];
    const options = {
      retries: 1,
      vetoRetry: () => 'the stream is spent',
      onWarning: (text) => warnings.push(text),
    };
    await expect(
      client.withPod('runners', { ...options, linger: 0 }, () => Promise.reject(new Error('a bug'))),
    ).rejects.toThrow('a bug');
    await expect(
      client.withPod('runners', { ...options, linger: '1h', lingerAfterStop: '1h' }, ({ name }) => {
        stop(name);
        throw new Error('connection reset');
      }),
    ).rejects.toThrow(LeaseBrokenError);
    expect(warnings).toEqual([
      'not retrying: the work failed, but its pod was not seen to die',
      'not retrying: the stream is spent',
    ]);
  });
});
