import { eventOf } from '../case.ts';
import { quote, type Rule, sentence } from './finding.ts';
import { isPulling } from './obstacles.ts';
import { conditionSignal, eventSignal, kubeletSignal, told } from './signals.ts';

export const preemptedByKueue: Rule = (evidence) => {
  const signal =
    conditionSignal(evidence, (type) => type === 'TerminationTarget' || type === 'TerminatedByKueue') ??
    eventSignal(
      evidence,
      ({ reason, reporter = 'kueue', message }) =>
        reason === 'Stopped' && /kueue|workload|PodsReady/i.test(reporter + message),
    );
  if (!signal) return undefined;

  const { reason = 'Evicted', message } = signal;
  const workloads = `kubectl -n ${evidence.facts.namespace} describe workloads`;
  let hint = `Kueue evicted its workload. See why: ${workloads}`;
  if (/PodsReady/.test(reason + message)) {
    const probe = eventOf(evidence, 'Unhealthy');
    const slow = probe
      ? `It never became ready (${quote(probe.message)}). Mend that`
      : 'It was not ready in time. Speed up its start';
    hint = `${isPulling(evidence) ? 'It was still pulling its image. Pre-pull the image' : slow} or raise Kueue's waitForPodsReady.timeout.`;
  } else if (/Preempted/.test(reason + message)) {
    hint = `It lost its quota to another workload. Raise its priority or the queue's nominal quota: ${workloads}`;
  }
  return {
    kind: 'preempted',
    by: 'Kueue',
    ...told(signal),
    summary: `Preempted by Kueue: ${reason}${message ? ` (${quote(message)})` : ''}.`,
    hint,
  };
};

/** Volcano sets PreemptionByScheduler whatever its reason, so its own words decide. */
export const evictedByVolcano: Rule = (evidence) => {
  const { ready } = evidence;
  const signal =
    eventSignal(evidence, ({ reason }) => reason === 'Evict') ??
    (ready?.reason === 'Evict' ? ready : undefined);
  if (!signal) return undefined;
  const preempted = /preempt|reclaim/i.test(signal.message ?? '');
  return {
    kind: preempted ? 'preempted' : 'evicted',
    by: 'Volcano',
    ...told(signal),
    summary: sentence(`${preempted ? 'Preempted' : 'Evicted'} by Volcano`, signal.message),
    hint: `See its pod group and queue: kubectl -n ${evidence.facts.namespace} describe podgroups`,
  };
};

export const preemptedByScheduler: Rule = (evidence) => {
  const condition = conditionSignal(evidence, (_, reason) => /^PreemptionBy(Kube)?Scheduler$/.test(reason));
  const event = eventSignal(evidence, ({ reason }) => reason === 'Preempted');
  const signal = condition ?? event;
  if (!signal) return undefined;
  const by = condition?.message?.match(/^(\S+): /)?.[1] ?? event?.reporter ?? 'the scheduler';
  const preemptor = event?.related ?? event?.message.match(/^Preempted by (?:pod )?(\S+) on node/)?.[1];
  return {
    kind: 'preempted',
    by,
    ...told(signal),
    summary: `Preempted by ${by} to make room for ${preemptor ? `pod ${preemptor}` : 'a pod of higher priority'}.`,
    hint: 'Run it again. If this is common, give it a higher priorityClassName or add capacity.',
  };
};

export const preemptedByKubelet: Rule = (evidence) => {
  const signal = kubeletSignal(evidence, ['Preempting'], /critical pod/);
  return (
    signal && {
      kind: 'preempted',
      by: 'kubelet',
      ...told(signal),
      summary: 'Preempted by the kubelet to admit a critical pod.',
      hint: 'Run it again. Leave room on each node for its system and DaemonSet pods.',
    }
  );
};
