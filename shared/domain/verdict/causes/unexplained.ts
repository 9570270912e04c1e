import { isMarkedUnreachable } from '../../snapshots/snapshot.ts';
import { type Evidence, eventOf } from '../evidence.ts';
import { describeNode, describePod, type Finding, listEvents, sentence } from './finding.ts';

/** With no evidence the cause is `unknown`. These say what little is known, and where to look. */

export function unexplainedEnd(evidence: Evidence): Finding {
  const { pod, goneAt, end } = evidence;
  const finding = { kind: 'unknown', reason: pod.reason, message: pod.message } as const;
  const hint =
    goneAt === undefined
      ? `Look for clues: ${listEvents(evidence)}`
      : "The API server's audit log shows who deleted it.";
  if (goneAt === undefined || end) {
    const lead = pod.reason ? `Failed (${pod.reason})` : 'Failed';
    return { ...finding, summary: sentence(lead, pod.message ?? 'Kubernetes does not say why'), hint };
  }
  const summary = eventOf(evidence, 'Killing', /^Stopping/)
    ? 'Gone: the kubelet stopped it, as it does for a delete or a drain, and no Event says why.'
    : 'Gone, with nothing left to say why.';
  return { ...finding, summary, hint };
}

export function unexplainedUnreadiness(evidence: Evidence, lead: string): Finding {
  const { pod, ready, facts } = evidence;
  const finding = { kind: 'unknown', reason: ready?.reason, message: ready?.message } as const;
  const init = pod.containers.find(({ role, running }) => role === 'init' && running);
  if (init)
    return {
      ...finding,
      container: init.name,
      summary: `${lead}: init container ${init.name} is still running.`,
      hint: `See what it waits for: kubectl -n ${facts.namespace} logs ${facts.name} -c ${init.name}`,
    };
  if (isMarkedUnreachable(pod))
    return {
      ...finding,
      summary: `${lead}, though its containers were last reported ready.`,
      hint: `A node that stops answering does this. See: ${describeNode(evidence)}`,
    };
  const probed = pod.containers.find((container) => container.running && !container.ready);
  return {
    ...finding,
    summary: sentence(lead, ready?.message ?? 'Kubernetes does not say why'),
    hint: `${probed ? `Check the probes of container ${probed.name}` : 'Look in its Events'}: ${describePod(evidence)}`,
  };
}
