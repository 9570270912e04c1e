import { spawn } from 'node:child_process';
import { constants } from 'node:os';
import { Option } from 'commander';
import { isOutage } from '../../../client/errors.ts';
import type { Client, PoolSummary, Verdict, WithPodOptions } from '../../../client/index.ts';
import { messageOf, UsageError } from '../../../shared/lib/errors.ts';
import { DAY, formatDuration, SECOND } from '../../../shared/lib/time.ts';
import { clientFor } from '../../client.ts';
import { asNumber, CliCommand } from '../../command.ts';
import { EXIT } from '../../exit.ts';
import type { ClientFlags } from '../../flags.ts';
import { pickFlags, urlFlag } from '../../flags.ts';
import { printError } from '../../output/terminal.ts';
import { podName } from '../../output/verdict.ts';
import { endTree, send } from './process-tree.ts';

interface Flags extends ClientFlags, WithPodOptions {
  pool: string;
  timeout?: number;
  killAfter: number;
  failOpen?: boolean;
}

const FORWARDED = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR2', 'SIGWINCH'] as const;
const isTermination = (signal: NodeJS.Signals) => signal !== 'SIGUSR2' && signal !== 'SIGWINCH';

/** Carries an exit code out through `withPod`. */
class Exit extends Error {
  readonly code: number;

  constructor(code: number) {
    super(`exit ${code}`);
    this.code = code;
  }
}

export const runCommand = new CliCommand(
  'run <command...>',
  'lease a pod and run a command, which is ended if the pod dies',
)
  .examples(
    `podvigil run --pool builders --key my-project --retries 2 -- ./build.sh`,
    `podvigil run --pool workers -- sh -c 'curl "http://$POD_IP:$POD_PORT/job"'`,
  )
  .with(urlFlag, pickFlags)
  .passThroughOptions()
  .addOption(new Option('--pod <name>', 'lease this pod in place of a pick').conflicts(['key', 'strategy']))
  .option(
    '--retries <count>',
    'further attempts, on another pod, when the cause is retryable',
    asNumber(0, 100),
    0,
  )
  .option('--retry-lost', 'retry even if the first pod may still be running')
  .duration('--timeout <duration>', 'end the command after this long (default: never)')
  .duration('--kill-after <duration>', 'the time between SIGTERM and SIGKILL', '5s')
  .duration('--ttl <duration>', 'how long the lease outlives this process (default: 60s)')
  .option('--fail-open', 'run with no pod if the service cannot be reached at the start')
  .action(async (argv: string[], flags: Flags) => {
    if ((flags.timeout ?? 0) > 24 * DAY)
      throw new UsageError('--timeout may be 24d at most; leave it out for no limit.');
    process.exitCode = await new Run(argv, flags).finish();
  });

class Run {
  readonly #argv: string[];
  readonly #flags: Flags;
  /** Fires on a timeout, or on a signal while no command runs. Its reason is the exit. */
  readonly #cancel = new AbortController();
  #group: number | undefined;
  #started = false;
  #interrupted = false;

  constructor(argv: string[], flags: Flags) {
    this.#argv = argv;
    this.#flags = flags;
  }

  async finish(): Promise<number> {
    const { timeout, failOpen } = this.#flags;
    for (const signal of FORWARDED) process.on(signal, () => this.#forward(signal));
    const timer = timeout
      ? setTimeout(() => {
          printError(`timed out after ${formatDuration(timeout)}`);
          this.#cancel.abort(new Exit(EXIT.timeout));
        }, timeout)
      : undefined;
    try {
      return await this.#onPod(clientFor(this.#flags)).catch((error) => {
        if (this.#started || !failOpen || !isOutage(error)) throw error;
        printError(`${messageOf(error)}; running with no pod`);
        return this.#execute({}, this.#cancel.signal);
      });
    } catch (error) {
      if (error instanceof Exit) return error.code;
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  #forward(signal: NodeJS.Signals): void {
    this.#interrupted ||= isTermination(signal);
    if (this.#group) send(-this.#group, signal);
    else if (isTermination(signal)) this.#cancel.abort(new Exit(128 + constants.signals[signal]));
  }

  async #onPod(client: Client): Promise<number> {
    const { signal } = this.#cancel;
    const { pools } = await client.request<{ pools: PoolSummary[] }>('GET', '/v1/pools', { signal });
    const preset = pools.find(({ name }) => name === this.#flags.pool)?.preset;
    const options: WithPodOptions = {
      ...this.#flags,
      signal,
      windDown: this.#flags.killAfter + 5 * SECOND,
      onWarning: printError,
      onDraining: ({ pod, summary }) =>
        printError(`${podName(pod)} is draining, and the command goes on. ${summary}`),
      onRetry: (error) => printError(`${error.message} Trying again on another pod.`),
    };
    return client.withPod(this.#flags.pool, options, async (pod, broken) => {
      const code = await this.#execute(environmentOf(pod, preset), broken);
      if (code === 0) return code;
      // Someone who pressed Ctrl-C wants neither the wait for a death nor a retry.
      if (this.#interrupted) this.#cancel.abort(new Exit(code));
      throw new Exit(code);
    });
  }

  /** In a process group of its own, so that all that it starts can be ended with it. */
  async #execute(variables: Record<string, string>, signal: AbortSignal): Promise<number> {
    const [command = '', ...args] = this.#argv;
    this.#started = true;
    const child = spawn(command, args, {
      stdio: 'inherit',
      detached: process.platform !== 'win32',
      env: { ...process.env, ...variables },
    });
    this.#group = child.pid;
    let ending: Promise<void> | undefined;
    // It stays in place after the exit: if the lease then breaks, what the command left behind goes too.
    signal.addEventListener('abort', () => {
      if (child.pid) ending = endTree(child.pid, this.#flags.killAfter);
    });
    const code = await new Promise<number>((resolve) => {
      child.on('exit', (status, killedBy) =>
        resolve(status ?? 128 + (killedBy ? constants.signals[killedBy] : 0)),
      );
      child.on('error', (error: NodeJS.ErrnoException) => {
        printError(`cannot run ${command}: ${error.code === 'ENOENT' ? 'command not found' : error.message}`);
        this.#cancel.abort(new Exit(error.code === 'ENOENT' ? 127 : 126));
        resolve(EXIT.failure);
      });
    });
    this.#group = undefined;
    await ending;
    signal.throwIfAborted();
    return code;
  }
}

const environmentOf = (
  { name, namespace, ip, port, uid }: Verdict,
  preset: string | null | undefined,
): Record<string, string> => ({
  POD_NAME: name,
  POD_NAMESPACE: namespace,
  POD_IP: ip ?? '',
  POD_PORT: String(port ?? ''),
  POD_UID: uid,
  ...(preset === 'buildx' && {
    BUILDKIT_HOST: `kube-pod://${name}?namespace=${namespace}&container=buildkitd`,
  }),
});
