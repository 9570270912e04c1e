import { isYuniKornPreemption } from '../../facts/project-event.ts';
import type { Evidence } from '../evidence.ts';
import { lastEvent } from '../node-health.ts';
import { quote, type Rule, sentence } from './finding.ts';
import { evictionOfOwner } from './owners.ts';
import { isPulling } from './pulls.ts';
import { conditionSignal, controllerSignal, kubeletSignal, signalFields } from './signals.ts';

export const preemptedByKueue: Rule = (evidence) => {
  const signal =
    conditionSignal(evidence, (type) => type === 'TerminationTarget' || type === 'TerminatedByKueue') ??
    controllerSignal(
      evidence,
      ({ reason, reporter = 'kueue', message }) =>
        reason === 'Stopped' && /kueue|workload|PodsReady/i.test(reporter + message),
    ) ??
    evictionOfOwner(evidence);
  if (!signal) return undefined;

  const { reason, message } = signal;
  return {
    kind: 'preempted',
    by: 'Kueue',
    ...signalFields(signal),
    summary: `Preempted by Kueue${reason ? `: ${reason}` : ''}${message ? ` (${quote(message)})` : ''}.`,
    hint: kueueHint(evidence, `${reason} ${message}`),
  };
};

function kueueHint(evidence: Evidence, why: string): string {
  const workloads = `kubectl -n ${evidence.facts.namespace} describe workloads`;
  if (/PodsReady/.test(why)) return `${whySlow(evidence)} or raise Kueue's waitForPodsReady.timeout.`;
  if (/Preempted/.test(why))
    return `It lost its quota to another workload. Raise its priority or the queue's nominal quota: ${workloads}`;
  if (/WorkloadDeleted|NotAdmitted|NoMatchingWorkload/.test(why))
    return `Kueue has no admitted workload for it. Submit it again, and see: ${workloads}`;
  return `Kueue evicted its workload. See why: ${workloads}`;
}

function whySlow(evidence: Evidence): string {
  // The timeout is the workload's, so a ready pod goes down with a slow one.
  if (evidence.facts.memory.wasReady)
    return 'This pod was ready; another of its workload was not. Speed that one up';
  if (isPulling(evidence)) return 'It was still pulling its image. Pre-pull the image';
  const setback = lastEvent(
    evidence.facts.events,
    ({ reason }) =>
      /^(Unhealthy|Failed(?!KillPod|ToRetrieve)\w*)$/.test(reason) &&
      !(reason === 'FailedScheduling' && evidence.nodeName),
  );
  return setback
    ? `It never became ready (${quote(setback.message)}). Fix that`
    : 'It was not ready in time. Speed up its start';
}

/** Volcano sets PreemptionByScheduler whatever its reason, so its own words decide. */
export const evictedByVolcano: Rule = (evidence) => {
  const { ready } = evidence;
  const signal =
    controllerSignal(evidence, ({ reason }) => reason === 'Evict') ??
    (ready?.reason === 'Evict' ? ready : undefined);
  if (!signal) return undefined;
  const preempted = /preempt|reclaim/i.test(signal.message ?? '');
  return {
    kind: preempted ? 'preempted' : 'evicted',
    by: 'Volcano',
    ...signalFields(signal),
    summary: sentence(`${preempted ? 'Preempted' : 'Evicted'} by Volcano`, signal.message),
    hint: `See its pod group and queue: kubectl -n ${evidence.facts.namespace} describe podgroups`,
  };
};

/** YuniKorn deletes the pod plainly, and names the preemptor by its UID and its application. */
export const preemptedByYuniKorn: Rule = (evidence) => {
  const event = controllerSignal(evidence, isYuniKornPreemption);
  if (!event) return undefined;
  const whom = event.message.match(/ from (application .+)/)?.[1];
  return {
    kind: 'preempted',
    by: 'YuniKorn',
    ...signalFields(event),
    summary: whom
      ? `Preempted by YuniKorn to make room for ${quote(whom)}.`
      : sentence('Preempted by YuniKorn', event.message.replace(/^Preempted by /, '')),
    hint: "If this is common, raise its queue's guaranteed resources or its priority.",
  };
};

export const preemptedByScheduler: Rule = (evidence) => {
  const condition = conditionSignal(evidence, (_, reason) => /^PreemptionBy(Kube)?Scheduler$/.test(reason));
  const event = controllerSignal(evidence, ({ reason }) => reason === 'Preempted');
  const signal = condition ?? event;
  if (!signal) return undefined;
  const by = condition?.message?.match(/^(\S+): /)?.[1] ?? event?.reporter ?? 'the scheduler';
  const preemptor = event?.related ?? event?.message.match(/^Preempted by (?:pod )?(\S+) on node/)?.[1];
  // A UID alone tells a person nothing.
  const whom = preemptor?.includes('/') ? `pod ${preemptor}` : 'a pod of higher priority';
  return {
    kind: 'preempted',
    by,
    ...signalFields(signal),
    summary: `Preempted by ${by} to make room for ${whom}.`,
    hint: 'If this is common, give it a higher priorityClassName or add capacity.',
  };
};

export const preemptedByKubelet: Rule = (evidence) => {
  const signal = kubeletSignal(evidence, ['Preempting'], /critical pod/);
  return (
    signal && {
      kind: 'preempted',
      by: 'kubelet',
      ...signalFields(signal),
      summary: 'Preempted by the kubelet to admit a critical pod.',
      hint: 'Leave room on each node for its system and DaemonSet pods.',
    }
  );
};
