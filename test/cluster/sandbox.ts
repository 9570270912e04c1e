import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { expect, vi } from 'vitest';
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
export const CHART = process.env.PODVIGIL_CHART ?? join(ROOT, 'infra/helm/podvigil');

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
  const tryKubectl = (line, input = undefined) => attempt('kubectl', words(line), JSON.stringify(input));
  /** The image's own command line, in one of the service's pods. */
  const podvigil = (line) => tryKubectl(`exec service/podvigil -- podvigil ${line}`);

  return {
    namespace,
    kubectl,
    tryKubectl,
    get,
    create,
    podvigil,
    async ask(line) {
      const { stdout, stderr } = await podvigil(`${line} -o json`);
      if (!stdout) throw new Error(`podvigil ${line} gave no answer: ${stderr}`);
      return JSON.parse(stdout);
    },
    pod: (name, app, container, spec = {}) =>
      create(
        'v1',
        'Pod',
        { name, labels: { app } },
        {
          spec: {
            restartPolicy: 'Never',
            enableServiceLinks: false,
            terminationGracePeriodSeconds: 5,
            containers: [container],
            ...spec,
          },
        },
      ),
    isBusy: async (name) => (await get(`pod ${name}`)).metadata.labels['podvigil.dev/busy'] === 'true',
    evict: (name) =>
      tryKubectl(`create --raw /api/v1/namespaces/${namespace}/pods/${name}/eviction -f -`, {
        apiVersion: 'policy/v1',
        kind: 'Eviction',
        metadata: { name },
      }),
    /** Waits until the pod's log has the text. */
    logs: (name, text) =>
      expect.poll(async () => (await attempt('kubectl', words(`logs ${name}`))).stdout).toContain(text),

    async open(secrets = {}) {
      await create('v1', 'Namespace', { name: namespace });
      const [PODVIGIL_TOKEN, PODVIGIL_CLIENT_TOKEN] = [0, 1].map(() => randomBytes(32).toString('hex'));
      await create(
        'v1',
        'Secret',
        { name: 'podvigil' },
        { stringData: { PODVIGIL_TOKEN, PODVIGIL_CLIENT_TOKEN, ...secrets } },
      );
    },
    async install(chart, image, values) {
      const [, repository, tag] = image.match(/^(.+):([^:/]+)$/) ?? [];
      if (!tag) throw new Error(`the image ${image} must read NAME:TAG`);
      await succeed(
        'helm',
        [...words('upgrade --install --wait --timeout 6m -f - podvigil'), chart],
        JSON.stringify({ ...values, image: { repository, tag } }),
      );
      // Helm does not wait for the old replicas to go.
      await vi.waitFor(
        async () => {
          const { items } = await get('pods -l app.kubernetes.io/name=podvigil');
          const pods = items.map(({ spec, status }) => [
            spec.containers[0].image,
            status.containerStatuses?.[0].ready,
          ]);
          expect(pods).toEqual(Array(values.replicas ?? 1).fill([image, true]));
        },
        { timeout: 300_000, interval: 1000 },
      );
    },
    /** The builders go while their hook can still ask podvigil. The release's roles lie outside the namespace too. */
    async close() {
      await tryKubectl('delete pods -l app=client --grace-period 1 --wait=false');
      await tryKubectl('delete deployments,jobs -l app --cascade=foreground --timeout 1m');
      await attempt('helm', words('uninstall podvigil'));
      // A namespace that still has pods is not looked at again for half their grace period.
      await tryKubectl('delete pods --all --grace-period 1 --timeout 1m');
      await kubectl(`delete namespace ${namespace} --ignore-not-found --timeout 5m`);
    },
  };
}
