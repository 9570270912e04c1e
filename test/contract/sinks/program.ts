import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { sleep } from '../../../shared/lib/time.ts';

/** Below the ephemeral range, where no other socket can take it while the program starts. */
async function freePort(): Promise<number> {
  const server = createServer();
  const port = 10_000 + Math.floor(Math.random() * 20_000);
  const isFree = await once(server.listen(port, '127.0.0.1'), 'listening').catch(() => false);
  if (!isFree) return freePort();
  await once(server.close(), 'close');
  return port;
}

/** Runs a server on a free loopback port, and returns once `readyPath` answers. */
export async function startProgram(program: string, args: (port: number) => string[], readyPath: string) {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const child = spawn(program, args(port), { stdio: ['ignore', 'ignore', 'pipe'] });
  const exited = once(child, 'exit');
  let log = '';
  child.stderr.on('data', (chunk) => {
    log = (log + chunk).slice(-2000);
  });
  const stop = async () => {
    child.kill('SIGKILL');
    await exited;
  };
  const deadline = Date.now() + 120_000;
  while (child.exitCode === null && Date.now() < deadline) {
    const answer = await fetch(url + readyPath, { signal: AbortSignal.timeout(5000) }).catch(() => undefined);
    if (answer?.ok) return { url, stop };
    await sleep(100);
  }
  await stop();
  throw new Error(`${program} did not start:\n${log}`);
}
