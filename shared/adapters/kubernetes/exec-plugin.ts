import { spawn } from 'node:child_process';
import { Socket } from 'node:net';
import { isatty } from 'node:tty';
import type { Variables } from '../../domain/settings/variables.ts';
import { array, type Json, object, objects, string, time, tryParseJson } from '../../lib/json.ts';
import { readAtMost } from '../../lib/streams.ts';
import { oneLine } from '../../lib/text.ts';
import { formatDuration, MINUTE } from '../../lib/time.ts';
import type { Clock } from '../../ports/clock.ts';

/** Runs a kubeconfig's credential plugin as kubectl does. */

export interface Credential {
  token?: string;
  cert?: string;
  key?: string;
  expiresAt?: number;
}

/** Long enough to type a device code into a browser. */
const ANSWER_WITHIN = 2 * MINUTE;
const MAX_OUTPUT_BYTES = 1024 * 1024;

/** `cluster` is what a plugin with `provideClusterInfo` is told. */
export async function runPlugin(
  exec: Json,
  cluster: Json,
  env: Variables,
  clock: Clock,
): Promise<Credential> {
  const command = string(exec.command);
  if (!command) throw new Error("the kubeconfig's exec has no command");
  const interactive = exec.interactiveMode !== 'Never' && isatty(0);
  const spec = { cluster: exec.provideClusterInfo === true ? cluster : undefined, interactive };
  const variables = {
    ...env,
    ...Object.fromEntries(objects(exec.env).map(({ name, value }) => [String(name), String(value ?? '')])),
    KUBERNETES_EXEC_INFO: JSON.stringify({ kind: 'ExecCredential', apiVersion: exec.apiVersion, spec }),
  };
  const output = await outputOf(command, exec, variables, interactive, clock);
  const status = object(object(tryParseJson(output)).status);
  const [token, cert, key] = [status.token, status.clientCertificateData, status.clientKeyData].map(string);
  if (!token && !(cert && key)) throw new Error(`the plugin ${command} printed no token and no certificate`);
  return { token, cert, key, expiresAt: time(status.expirationTimestamp) };
}

function outputOf(command: string, exec: Json, env: Variables, interactive: boolean, clock: Clock) {
  return new Promise<string>((resolve, reject) => {
    // Its stderr is ours, because that is where it asks the user to sign in.
    const child = spawn(command, array(exec.args).map(String), {
      env,
      stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
    });
    const kill = () => child.kill('SIGKILL');
    const finish = (problem?: string) => {
      cancelTimer();
      process.off('exit', kill);
      kill();
      // A process that the plugin started may still hold the pipe.
      child.stdout.destroy();
      if (problem) reject(new Error(`the plugin ${command} ${problem}`));
      else resolve(output.then(({ text }) => text));
    };
    const cancelTimer = clock.setTimer(ANSWER_WITHIN, () =>
      finish(`did not answer within ${formatDuration(ANSWER_WITHIN)}`),
    );
    const output = readAtMost(child.stdout, MAX_OUTPUT_BYTES);
    output.then(({ isWhole }) => isWhole || finish('printed more than 1 MB')).catch(() => {});
    child.on('error', ({ code }: NodeJS.ErrnoException) =>
      finish(
        code === 'ENOENT'
          ? oneLine(`was not found. ${string(exec.installHint) ?? ''}`)
          : `cannot be run: ${code}`,
      ),
    );
    child.on('close', (code, signal) =>
      finish(code === 0 ? undefined : `ended with ${signal ?? `exit code ${code}`}`),
    );
    // A plugin that nobody waits for any more neither keeps podvigil running nor outlives it.
    child.unref();
    if (child.stdout instanceof Socket) child.stdout.unref();
    process.on('exit', kill);
  });
}
