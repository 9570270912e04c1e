/** Watch streams made up for the tests, in which everything happens at once unless it says otherwise. */

const START = Date.parse('2026-03-01T10:00:00Z');
const at = (seconds: number) => new Date(START + seconds * 1000).toISOString().replace('.000Z', 'Z');

interface Ending {
  exitCode: number;
  reason: string;
  message?: string;
}

function status(ending?: Ending) {
  const container = { name: 'runner', image: 'runner:1', restartCount: 0, ready: !ending };
  const state = ending
    ? { terminated: { ...ending, startedAt: at(-50), finishedAt: at(0) } }
    : { running: { startedAt: at(-50) } };
  return {
    phase: ending ? 'Failed' : 'Running',
    podIP: '10.0.0.1',
    startTime: at(-60),
    conditions: [
      { type: 'Ready', status: ending ? 'False' : 'True', lastTransitionTime: at(ending ? 0 : -50) },
    ],
    containerStatuses: [{ ...container, state }],
  };
}

let version = 0;

function line(type: string, name: string, ending?: Ending, labels: Record<string, string> = {}): string {
  const metadata = {
    name,
    namespace: 'ci',
    uid: `uid-${name}`,
    resourceVersion: `${++version}`,
    creationTimestamp: at(-60),
    deletionTimestamp: type === 'DELETED' ? at(0) : undefined,
    labels: { app: 'runner', ...labels },
  };
  const spec = {
    nodeName: 'worker-1',
    restartPolicy: 'Never',
    containers: [{ name: 'runner', image: 'runner:1' }],
  };
  const object = { apiVersion: 'v1', kind: 'Pod', metadata, spec, status: status(ending) };
  return JSON.stringify({ at: at(0), type, object });
}

export const MARKUP = '<img src=x onerror=alert(1)><script>alert(2)</script>';
const OUT_OF_MEMORY = { exitCode: 137, reason: 'OOMKilled' };

/** Three ready pods, two failed ones and one that is gone. */
export const smallPool = (): string[] => [
  ...['web-a', 'web-b', 'web-c', 'hungry', 'removed'].map((name) => line('ADDED', name)),
  line('MODIFIED', 'hungry', OUT_OF_MEMORY),
  line('DELETED', 'removed'),
  line(
    'ADDED',
    'hostile',
    { exitCode: 1, reason: 'Error', message: `${MARKUP}\u202e\u001b[31m${'w'.repeat(300)}` },
    { note: MARKUP },
  ),
];

/** Every thousandth pod has failed. */
export const largePool = (size: number): string[] =>
  Array.from({ length: size }, (_, index) =>
    line('ADDED', `runner-${`${index}`.padStart(4, '0')}`, index % 1000 === 999 ? OUT_OF_MEMORY : undefined),
  );
