import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { expect } from 'vitest';
import { ROOT, tool } from '../support/tools.ts';

/** A namespace of its own in a real cluster, and podvigil installed in it. */

function required(name, meaning) {
  if (!process.env[name])
    throw new Error(`Set ${name} to ${meaning}. See "On a real cluster" in CONTRIBUTING.md.`);
  return process.env[name];
}

required('KUBECONFIG', 'the kubeconfig of a cluster that may be tested on');
export const IMAGE = required(
  'PODVIGIL_IMAGE',
  'an image of this checkout that the cluster can pull, as NAME:TAG',
);
export const BUSYBOX = process.env.PODVIGIL_BUSYBOX_IMAGE ?? 'busybox:stable';
export const CHART = join(ROOT, 'infra/helm/podvigil');

/** Resolves with the exit code, whatever it is. */
const attempt = (program, args, input = '') =>
  new Promise((resolve) => {
    const child = execFile(tool(program) ?? program, args, { timeout: 400_000 }, (error, stdout, stderr) =>
      resolve({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    );
    child.stdin.on('error', () => {}).end(input);
  });

async function succeed(program, args, input = '') {
  const { code, stdout, stderr } = await attempt(program, args, input);
  if (code !== 0) throw new Error(`${program} ${args.join(' ')} exited ${code}: ${stderr}`);
  return stdout;
}

export const shell = (script) => ({ name: 'runner', image: BUSYBOX, command: ['sh', '-c', script] });

export function sandbox() {
  const namespace = `podvigil-test-${randomBytes(4).toString('hex')}`;
  const words = (line) => ['-n', namespace, ...line.split(' ')];
  const kubectl = (line, input = undefined) => succeed('kubectl', words(line), JSON.stringify(input));
  const get = async (what) => JSON.parse((await kubectl(`get ${what} -o json --ignore-not-found`)) || 'null');
  const create = (apiVersion, kind, metadata, rest) =>
    kubectl('create -f -', { apiVersion, kind, metadata, ...rest });
  /** The image's own command line, in the service's pod. */
  const podvigil = (line) => attempt('kubectl', words(`exec podvigil-0 -- podvigil ${line}`));

  return {
    namespace,
    kubectl,
    tryKubectl: (line, input = undefined) => attempt('kubectl', words(line), JSON.stringify(input)),
    get,
    create,
    podvigil,
    ask: async (line) => JSON.parse((await podvigil(`${line} -o json`)).stdout || 'null'),
    pod: (name, app, container, spec = {}) =>
      create(
        'v1',
        'Pod',
        { name, labels: { app } },
        {
          spec: { restartPolicy: 'Never', enableServiceLinks: false, containers: [container], ...spec },
        },
      ),
    /** Waits until the pod's log has the text. */
    logs: (name, text) =>
      expect.poll(async () => (await attempt('kubectl', words(`logs ${name}`))).stdout).toContain(text),

    async open() {
      await create('v1', 'Namespace', { name: namespace });
      const [PODVIGIL_TOKEN, PODVIGIL_CLIENT_TOKEN] = [0, 1].map(() => randomBytes(32).toString('hex'));
      await create(
        'v1',
        'Secret',
        { name: 'podvigil' },
        { stringData: { PODVIGIL_TOKEN, PODVIGIL_CLIENT_TOKEN } },
      );
    },
    async install(chart, image, values, flags = []) {
      const [, repository, tag] = image.match(/^(.+):([^:/]+)$/) ?? [];
      if (!tag) throw new Error(`the image ${image} must read NAME:TAG`);
      await succeed(
        'helm',
        [...words('upgrade --install --wait --timeout 6m -f - podvigil'), chart, ...flags],
        JSON.stringify({ ...values, image: { repository, tag } }),
      );
      await kubectl('rollout status statefulset/podvigil --timeout 5m');
    },
    /** The release goes first, since its roles lie outside the namespace too. */
    async close() {
      await attempt('kubectl', words('delete deployments,jobs,pods -l app --grace-period 1 --wait=false'));
      await attempt('helm', words('uninstall podvigil'));
      await kubectl(`delete namespace ${namespace} --ignore-not-found --timeout 5m`);
    },
  };
}
