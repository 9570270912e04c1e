import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { tool } from '../../../support/tools.ts';
import { awsEnv, NOWHERE } from './service.ts';

/** moto on a free loopback port. */
export async function startMoto() {
  const child = spawn(tool('moto_server'), ['-H', '127.0.0.1', '-p', '0'], {
    env: { ...awsEnv(NOWHERE), PYTHONUNBUFFERED: '1' },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const url = await new Promise((resolve, reject) => {
    let said = '';
    child.stderr.on('data', (chunk) => {
      if (said.length > 10_000) return;
      said += chunk;
      const [, found] = /Running on (http:\/\/127\.0\.0\.1:\d+)\s/.exec(said) ?? [];
      if (found) resolve(found);
    });
    child.on('exit', () => reject(new Error(`moto exited: ${said}`)));
  });
  return {
    url,
    async stop() {
      if (child.kill('SIGKILL')) await once(child, 'exit');
    },
  };
}
