import { spawn } from 'node:child_process';
import { constants } from 'node:os';
import { toMs } from '../../../client/connection.ts';
import { isOutage } from '../../../client/errors.ts';
import type { Client, Verdict, WithPodOptions } from '../../../client/index.ts';
import { retry } from '../../../client/outage.ts';
import type { PoolListing } from '../../../shared/contract.ts';
import { messageOf } from '../../../shared/lib/errors.ts';
import { podName } from '../../../shared/lib/terminal.ts';
import { formatDuration, SECOND } from '../../../shared/lib/time.ts';
import { clientFor, queueing } from '../../client.ts';
import { EXIT } from '../../exit.ts';
import type { ClientFlags } from '../../flags.ts';
import { printError } from '../../output/terminal.ts';
import { endTree, send } from './process-tree.ts';
import { listenForRelease } from './release-endpoint.ts';
import { markStdin, type RestoreStdin } from './stdin.ts';

export interface RunFlags extends ClientFlags, WithPodOptions {
  pool: string;
  retries: number;
  timeout?: number;
  killAfter: number;
  failOpen?: boolean;
}

const FORWARDED = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR2', 'SIGWINCH'] as const;
const isTermination = (signal: NodeJS.Signals) => signal !== 'SIGUSR2' && signal !== 'SIGWINCH';

/** Carries an exit code out through `withPod`. */
class Exit extends Error {
  readonly code: number;

  constructor(code: number, reason = `exit ${code}`) {
    super(reason);
    this.code = code;
  }
}

export class LeasedRun {
  readonly #argv: string[];
  readonly #flags: RunFlags;
  /** Fires on a timeout, or on a signal while no command runs. Its reason is the exit. */
  readonly #cancel = new AbortController();
  #group: number | undefined;
  #started = false;
  /** The signal with which someone asked the command to end. */
  #interruptedBy: NodeJS.Signals | undefined;
  /** Resolves once the processes of an aborted attempt are gone. */
  #ending: Promise<void> | undefined;
  #restoreStdin: RestoreStdin | undefined;

  constructor(argv: string[], flags: RunFlags) {
    this.#argv = argv;
    this.#flags = flags;
  }

  async finish(): Promise<number> {
    const { timeout, failOpen, retries } = this.#flags;
    for (const signal of FORWARDED) process.on(signal, () => this.#forward(signal));
    const timer = timeout
      ? setTimeout(() => {
          printError(`timed out after ${formatDuration(timeout)}`);
          this.#cancel.abort(new Exit(EXIT.timeout, '--timeout has passed'));
        }, timeout)
      : undefined;
    try {
      return await this.#onPod(clientFor(this.#flags)).catch(async (error) => {
        if (this.#started || !failOpen || !isOutage(error)) throw error;
        printError(`${messageOf(error)}; running with no pod`);
        const code = await this.#execute({}, this.#cancel.signal, async () => {});
        if (code !== 0 && retries > 0) printError('not retrying: the command ran with no pod');
        return code;
      });
    } catch (error) {
      if (error instanceof Exit) return error.code;
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  #forward(signal: NodeJS.Signals): void {
    if (isTermination(signal)) this.#interruptedBy ??= signal;
    if (this.#group) send(-this.#group, signal);
    else if (isTermination(signal))
      this.#cancel.abort(new Exit(128 + constants.signals[signal], `run received ${signal}`));
  }

  async #onPod(client: Client): Promise<number> {
    const { signal } = this.#cancel;
    const { wait, timeout, failOpen } = this.#flags;
    const began = Date.now();
    // `--timeout` ends the command by itself, with its own exit code.
    const patience = timeout ? Infinity : toMs(wait ?? 0);
    const preset = await this.#presetOf(client, failOpen ? 0 : patience);
    const options: WithPodOptions = {
      ...this.#flags,
      ...queueing(this.#flags),
      wait: Math.max(0, toMs(wait ?? 0) - (Date.now() - began)),
      reconnectFor: patience,
      signal,
      // The client's own `linger` is the watch after a failure, which has no flag.
      linger: undefined,
      lingerAfterStop: this.#flags.linger,
      windDown: this.#flags.killAfter + 5 * SECOND,
      onDraining: ({ pod, summary }) =>
        printError(`${podName(pod)} is draining, and the command goes on. ${summary}`),
      vetoRetry: () => this.#vetoRetry(),
      onRetry: (error) => printError(`${error.message} Trying again on another pod.`),
    };
    return client.withPod(this.#flags.pool, options, async (pod, broken, { release }) => {
      if (this.#flags.retries > 0) this.#restoreStdin ??= markStdin();
      const code = await this.#execute(environmentOf(pod, preset), broken, release);
      if (code === 0) return code;
      // Someone who pressed Ctrl-C wants neither the wait for a death nor a retry.
      if (this.#interruptedBy) this.#cancel.abort(new Exit(code, `run received ${this.#interruptedBy}`));
      throw new Exit(code);
    });
  }

  async #presetOf(client: Client, reconnectFor: number): Promise<string | null | undefined> {
    const { signal } = this.#cancel;
    const ask = () => client.requestOnce<PoolListing>('GET', '/v1/pools', { signal });
    const { pools } = await retry(ask, { until: Date.now() + reconnectFor, signal, onWarning: printError });
    return pools.find(({ name }) => name === this.#flags.pool)?.preset;
  }

  async #vetoRetry(): Promise<string | undefined> {
    // What the last attempt left behind must not run beside the next.
    await this.#ending;
    return this.#interruptedBy ? `run received ${this.#interruptedBy}` : this.#restoreStdin?.();
  }

  async #execute(
    variables: Record<string, string>,
    signal: AbortSignal,
    release: () => Promise<void>,
  ): Promise<number> {
    const endpoint = await listenForRelease(release);
    try {
      return await this.#spawn({ ...variables, PODVIGIL_RELEASE_URL: endpoint.url }, signal);
    } finally {
      endpoint.close();
    }
  }

  /** In a process group of its own, so that all that it starts can be ended with it. */
  async #spawn(variables: Record<string, string>, signal: AbortSignal): Promise<number> {
    signal.throwIfAborted();
    const [command = '', ...args] = this.#argv;
    this.#started = true;
    const child = spawn(command, args, {
      stdio: 'inherit',
      detached: process.platform !== 'win32',
      env: { ...process.env, ...variables },
    });
    this.#group = child.pid;
    // It stays in place after the exit: if the lease then breaks, what the command left behind goes too.
    signal.addEventListener('abort', () => {
      if (child.pid) this.#ending = endTree(child.pid, this.#flags.killAfter);
    });
    const code = await new Promise<number>((resolve) => {
      child.on('exit', (status, killedBy) =>
        resolve(status ?? 128 + (killedBy ? constants.signals[killedBy] : 0)),
      );
      child.on('error', (error: NodeJS.ErrnoException) => {
        printError(`cannot run ${command}: ${error.code === 'ENOENT' ? 'command not found' : error.message}`);
        this.#cancel.abort(new Exit(error.code === 'ENOENT' ? 127 : 126, 'the command cannot be run'));
        resolve(EXIT.failure);
      });
    });
    this.#group = undefined;
    await this.#ending;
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
