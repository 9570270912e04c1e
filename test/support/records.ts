import { configFrom } from '../../shared/config/load.ts';
import { mergePod } from '../../shared/domain/facts/merge-pod.ts';
import { observePod } from '../../shared/domain/facts/observe.ts';
import { trustedTime } from '../../shared/domain/freshness.ts';
import { derivePodState, newRecord } from '../../shared/domain/pod/derive.ts';
import { judgeInPool } from '../../shared/domain/verdict/judge-in-pool.ts';
import { ago } from './kubelet.ts';

/** Takes a pod's record through observations and time, with no store. */
export function podRecord(settings = {}) {
  const { pool = {}, ...rest } = settings;
  const config = configFrom({
    pools: { runners: { namespace: 'ci', selector: 'app', container: 'runner', ...pool } },
    ...rest,
  });
  const ref = { uid: 'u', namespace: 'ci', name: 'runner' };
  let version = 0;
  const pod = {
    config,
    now: Date.now(),
    record: newRecord(ref),
    /** The record before the last step. */
    before: undefined,
    node: undefined,
    slots: undefined,
    caughtUp: true,
    update(change, initial = false) {
      const status = { heartbeat: { at: pod.now, epoch: 0, connected: pod.caughtUp } };
      pod.before = pod.record;
      const record = { ...pod.record, ...change };
      const judgedAt = trustedTime(record, status, pod.now);
      const node = pod.node && { facts: pod.node };
      pod.record = derivePodState(record, {
        config,
        node,
        slots: pod.slots,
        installation: 'test',
        judgedAt,
        now: pod.now,
        initial,
      });
      return pod;
    },
    observe(observation, initial = false) {
      return pod.update({ facts: mergePod(pod.record.facts, observation), confirmedAt: pod.now }, initial);
    },
    see(status, { metadata = {}, spec = {}, initial = false } = {}) {
      const raw = {
        metadata: { ...ref, labels: { app: 'runner' }, creationTimestamp: ago(), ...metadata },
        spec: { nodeName: 'worker', restartPolicy: 'Never', containers: [{ name: 'runner' }], ...spec },
        status,
      };
      return pod.observe(
        observePod(raw, { epoch: 0, rv: String(++version), at: pod.now }, config.pools),
        initial,
      );
    },
    hear(reason, message) {
      const event = { id: reason, reason, message, firstAt: pod.now, at: pod.now };
      return pod.observe({ type: 'pod-event', ref, stamp: { epoch: 0, rv: '0', at: pod.now }, event });
    },
    after(ms) {
      pod.now += ms;
      return pod.update({});
    },
    judgement: () => judgeInPool(config, pod.record.facts, pod.node, pod.now),
  };
  return pod;
}
