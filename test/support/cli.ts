import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { ROOT } from './tools.ts';

export const CLI = join(ROOT, 'dist/podvigil.js');

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'podvigil-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Starts the built CLI, as a user would. When the test ends it is killed, and its temporary files are removed. */
export function startCli(
  args,
  { env = {}, input = undefined, cwd = tmpdir(), command = [process.execPath, CLI] } = {},
) {
  const child = spawn(command[0], [...command.slice(1), ...args], {
    cwd,
    env: { ...process.env, TMPDIR: temporaryFolder(), ...env },
  });
  const run = { child, stdout: '', stderr: '', code: undefined };
  child.stdout.on('data', (data) => {
    run.stdout += data;
  });
  child.stderr.on('data', (data) => {
    run.stderr += data;
  });
  child.stdin.on('error', () => {}).end(input);
  const done = once(child, 'close').then(([code]) => ({ ...Object.assign(run, { code }), done: undefined }));
  const kill = (signal = 'SIGKILL') => {
    child.kill(signal);
    return done;
  };
  onTestFinished(async () => {
    if (child.exitCode === null && child.signalCode === null && child.kill('SIGKILL'))
      await once(child, 'exit');
  });
  return Object.assign(run, { done, kill });
}

export const runCli = (args, options = {}) => startCli(args, options).done;

/** For `serve` and `demo`: resolves once it listens. */
export async function startListening(args, options = {}) {
  const run = startCli([...args, ...(args.includes('--port') ? [] : ['--port', '0'])], options);
  const url = await new Promise((resolve, reject) => {
    run.child.stdout.on('data', () => {
      const [, found] = run.stdout.match(/listening on (\S+)\n/) ?? [];
      if (found) resolve(found);
    });
    run.done.then(() => reject(new Error(`podvigil exited ${run.code}: ${run.stderr}`)));
  });
  return Object.assign(run, { url, api: apiAt(url) });
}

/** `api('GET /v1/pools')` gives `{ status, headers, body }`. */
export const apiAt =
  (url) =>
  async (line, body = undefined, headers = {}) => {
    const [method, path] = line.split(' ');
    const response = await fetch(`${url}${path}`, {
      method,
      headers,
      body: typeof body === 'object' ? JSON.stringify(body) : body,
    });
    const text = await response.text();
    return {
      status: response.status,
      headers: response.headers,
      body: /json/.test(response.headers.get('content-type')) ? JSON.parse(text) : text,
    };
  };
