import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../support/tools.ts';
import { shell } from './sandbox.ts';

/** A pool of one builder with the example's preStop hook, behind a gateway, and clients for it. */

/** Answers each line with its name, and ends at once on SIGTERM, so that only podvigil can keep it alive. */
const SERVER = `trap exit TERM; nc -ll -p 1234 -e sh -c 'while read line; do echo "$line $HOSTNAME"; done' & wait`;
const CLIENT = 'echo hello; until [ -e /tmp/finish ]; do sleep 1; done; echo goodbye; sleep 1';
const HOOK = readFileSync(join(ROOT, 'examples/buildkit-pool/wait-until-idle.sh'), 'utf8');
const fromPod = (name, fieldPath) => ({ name, valueFrom: { fieldRef: { fieldPath } } });

export const builders = ({ namespace, kubectl, create, pod, logs }) => ({
  pool: {
    name: 'builders',
    namespace,
    selector: 'app=builder',
    port: 1234,
    maxLeasesPerPod: 1,
    holdDrains: '4m',
  },
  gateway: { pool: 'builders', replicas: 1, trustedNetwork: true, wait: '4m' },

  deploy() {
    const metadata = { labels: { app: 'builder' } };
    const container = {
      ...shell(SERVER),
      readinessProbe: { tcpSocket: { port: 1234 }, periodSeconds: 2 },
      lifecycle: { preStop: { exec: { command: ['sh', '-c', HOOK] } } },
      env: [
        { name: 'PODVIGIL_URL', value: `http://podvigil.${namespace}:7070` },
        {
          name: 'PODVIGIL_TOKEN',
          valueFrom: { secretKeyRef: { name: 'podvigil', key: 'PODVIGIL_CLIENT_TOKEN' } },
        },
        fromPod('POD_NAMESPACE', 'metadata.namespace'),
        fromPod('POD_NAME', 'metadata.name'),
        fromPod('POD_UID', 'metadata.uid'),
      ],
    };
    const template = { metadata, spec: { terminationGracePeriodSeconds: 240, containers: [container] } };
    const spec = { selector: { matchLabels: metadata.labels }, template };
    return create('apps/v1', 'Deployment', { name: 'builder', ...metadata }, { spec });
  },

  /** An unmodified client of the gateway. It says hello, and says goodbye when it is told to finish. */
  async connect(name) {
    await pod(name, 'client', shell(`(${CLIENT}) | nc podvigil-builders 1234`));
    return {
      async builder() {
        await logs(name, 'hello builder-');
        return (await kubectl(`logs ${name}`)).trim().split(' ')[1];
      },
      async finishOn(builder) {
        await kubectl(`exec ${name} -- touch /tmp/finish`);
        await logs(name, `goodbye ${builder}`);
      },
    };
  },
});
