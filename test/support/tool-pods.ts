import { ago, status } from './kubelet.ts';
import { podRecord } from './records.ts';

export const exited = (code, more = {}) =>
  status.exit({ code, reason: code ? 'Error' : 'Completed', ...more });

/** One pod of a tool, taken through states. `containers` are its own, and the first is the main one. */
export function toolPod({
  preset,
  labels,
  annotations = {},
  containers,
  ageMs = 90_000,
  pool = {},
  ...settings
}) {
  const pod = podRecord({
    pool: { preset, selector: undefined, container: undefined, ...pool },
    ...settings,
  });
  const creationTimestamp = ago(ageMs);
  const running = { running: { startedAt: ago(60_000) } };
  const spec = {
    containers: containers.map((name) => ({ name, image: 'ci:1', resources: { limits: { memory: '1Gi' } } })),
  };
  let [states, deletion, conditions, wasReady] = [{}, {}, [], false];
  const show = (phase = undefined) => {
    const all = containers.map((name) => states[name] ?? running);
    const isReady = all.every((state) => state.running);
    wasReady ||= isReady;
    pod.see(
      {
        phase: phase ?? (all.some((state) => state.waiting) ? 'Pending' : 'Running'),
        conditions: [
          status.condition(
            'Ready',
            isReady ? 'True' : 'False',
            isReady
              ? {}
              : {
                  reason: 'ContainersNotReady',
                  ...(!wasReady && { lastTransitionTime: ago(ageMs + 60_000) }),
                },
          ),
          ...conditions,
        ],
        containerStatuses: containers.map((name, at) =>
          status.container(all[at], { name, ready: !!all[at].running }),
        ),
      },
      { metadata: { labels, annotations, creationTimestamp, ...deletion }, spec },
    );
    return tool;
  };
  const tool = {
    pod,
    get verdict() {
      return pod.record.verdict;
    },
    is(changes = {}, phase = undefined) {
      states = { ...states, ...changes };
      return show(phase);
    },
    deleted({ grace = 30, finalizers = [] } = {}) {
      deletion = { deletionTimestamp: ago(-grace * 1000), deletionGracePeriodSeconds: grace, finalizers };
      return show();
    },
    evicted() {
      conditions = [status.condition('DisruptionTarget', 'True', { reason: 'EvictionByEvictionAPI' })];
      return tool.deleted();
    },
    knows(facts) {
      pod.update({ facts: { ...pod.record.facts, ...facts }, log: 'done' });
      return tool;
    },
  };
  return tool;
}
