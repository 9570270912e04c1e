import type { State } from '../contract.ts';
import { conditionOf, isDisturbed } from '../facts/snapshot.ts';
import { earliest, formatDuration, latest, MINUTE, SECOND } from '../time.ts';
import type { Case } from './case.ts';
import { explainExit } from './causes/exits.ts';
import { describePod, type Finding, firstFinding, listEvents, sentence } from './causes/finding.ts';
import { loss, nodeRebooted } from './causes/node-loss.ts';
import { DELAYS, ENDINGS, OBSTACLES } from './causes/rules.ts';
import { crashLoopSince, endedWell, SHORT_RUN } from './containers.ts';
import { hasBeenReady, startedWaitingAt } from './start-clock.ts';

/** Decides the state: the first of the contract's nine that holds. */

export interface Standing {
  state: State;
  since: number | undefined;
  finding?: Finding;
  /** When it could next change by time alone. */
  until?: number;
}

const SELDOM_CLEARS_AFTER = 2 * MINUTE;
/** How long after a reboot the kubelet may still be showing the containers that died in it. */
const KUBELET_CATCHES_UP = 2 * MINUTE;

export function standingOf(evidence: Case): Standing {
  const { goneAt, end, pod, now } = evidence;
  if (goneAt !== undefined) return { state: 'gone', since: goneAt, finding: ending(evidence) };
  if (end) return ended(evidence);

  const lost = loss(evidence);
  if (lost && lost.at <= now) return { state: 'lost', since: lost.at, finding: lost };
  const standing = isDisturbed(pod) ? terminating(evidence, ending(evidence)) : living(evidence);
  return { ...standing, until: earliest(standing.until, lost?.at) };
}

function ending(evidence: Case): Finding {
  const { pod, goneAt, end } = evidence;
  return (
    firstFinding(ENDINGS, evidence) ?? {
      kind: 'unknown',
      reason: pod.reason,
      message: pod.message,
      summary:
        goneAt !== undefined && !end
          ? 'Gone, with nothing left to say why.'
          : sentence(
              `Failed${pod.reason ? ` (${pod.reason})` : ''}`,
              pod.message ?? 'Kubernetes does not say why',
            ),
      hint:
        goneAt === undefined
          ? `Look for clues: ${listEvents(evidence)}`
          : "The API server's audit log shows who deleted it.",
    }
  );
}

const terminating = ({ facts, disruptions }: Case, finding: Finding): Standing => ({
  state: 'terminating',
  since: earliest(facts.memory.deletion?.requestedAt, disruptions[0]?.at),
  finding,
});

function ended(evidence: Case): Standing {
  const { end, facts, ready, pod } = evidence;
  const finding = ending(evidence);
  // A rollout fails nothing.
  if (finding.kind === 'deleted') return terminating(evidence, finding);
  const fellAt =
    ready?.reason === 'PodFailed' && (ready.at ?? 0) > (pod.startedAt ?? Infinity) + 5 * SECOND
      ? ready.at
      : undefined;
  // With no time on record, the first sight of the end is used: a reap delay must never start early.
  const since =
    end?.exit?.finishedAt ??
    latest(finding.kind === 'node-lost' ? undefined : finding.at, fellAt) ??
    facts.memory.endSeenAt;
  return { state: finding.kind === 'completed' ? 'succeeded' : 'failed', since, finding };
}

function living(evidence: Case): Standing {
  const { pod, ready, main, node, now } = evidence;
  const { rebootedAt = 0 } = node;
  if (
    main?.running?.since &&
    main.running.since < rebootedAt &&
    (ready?.at ?? 0) < rebootedAt &&
    now < rebootedAt + KUBELET_CATCHES_UP
  ) {
    return {
      state: 'unready',
      since: rebootedAt,
      finding: nodeRebooted(evidence, rebootedAt),
      until: rebootedAt + KUBELET_CATCHES_UP,
    };
  }
  if (
    pod.phase === 'Running' &&
    ready?.holds &&
    node.downSince === undefined &&
    !main?.exit &&
    !main?.waiting
  ) {
    return { state: 'ready', since: ready.at };
  }

  const obstacle = firstFinding(OBSTACLES, evidence);
  const stuck = [crashLoop(evidence), blocked(evidence, obstacle), timedOut(evidence, obstacle)].filter(
    (each) => each !== undefined,
  );
  const already = stuck.find(({ since }) => since <= now);
  if (already) return already;

  const until = earliest(...stuck.map(({ since }) => since));
  if (!hasBeenReady(evidence) && !main?.exit && !main?.lastExit)
    return { state: 'starting', since: pod.createdAt, finding: obstacle, until };
  const since = ready?.holds
    ? (node.downSince ?? obstacle?.at)
    : latest(ready?.at, obstacle?.exitCode === undefined ? undefined : obstacle.at);
  return {
    state: 'unready',
    since,
    finding: obstacle ?? firstFinding(DELAYS, evidence) ?? unexplained(evidence),
    until,
  };
}

/** Each of these says when the pod is or will be stuck. */
type Stuck = Standing & { since: number };

function crashLoop(evidence: Case): Stuck | undefined {
  const { pod, facts, now, node } = evidence;
  if (node.downSince !== undefined) return undefined;
  for (const container of pod.containers) {
    const exit = container.exit ?? container.lastExit;
    const since = crashLoopSince(pod, container, facts.memory.runs);
    const until = container.running ? (container.running.since ?? 0) + SHORT_RUN : undefined;
    const recovered =
      container.ready ||
      (until !== undefined && until <= now) ||
      (container.role === 'init' && exit && endedWell(exit));
    if (!exit || since === undefined || recovered) continue;
    const last = explainExit(evidence, container, exit);
    const finding: Finding =
      last.kind === 'completed'
        ? {
            ...last,
            kind: 'exit-error',
            summary: `Crash loop: container ${container.name} keeps exiting with code 0.`,
            hint: 'Its restart policy is Always. Keep the process running, or run it as a Job.',
          }
        : { ...last, summary: `Crash loop: ${last.summary.replace(/^\w/, (first) => first.toLowerCase())}` };
    return { state: 'stuck', since: Math.min(since, now), finding, until };
  }
  return undefined;
}

function blocked(evidence: Case, finding: Finding | undefined): Stuck | undefined {
  if (!finding?.clears) return undefined;
  const initialized = conditionOf(evidence.pod, 'Initialized');
  const began =
    finding.at ?? Math.max(startedWaitingAt(evidence), initialized?.holds ? (initialized.at ?? 0) : 0);
  return {
    state: 'stuck',
    since: finding.clears === 'never' ? Math.min(began, evidence.now) : began + SELDOM_CLEARS_AFTER,
    finding,
  };
}

function timedOut(evidence: Case, obstacle: Finding | undefined): Stuck | undefined {
  if (hasBeenReady(evidence) || obstacle?.kind === 'gated' || obstacle?.kind === 'completed')
    return undefined;
  const { startTimeout } = evidence.rules;
  const finding = obstacle ??
    firstFinding(DELAYS, evidence) ?? {
      kind: 'unknown',
      summary: `Not ready within ${formatDuration(startTimeout)}, and Kubernetes does not say why.`,
      hint: `Look for clues: ${describePod(evidence)}`,
    };
  return { state: 'stuck', since: startedWaitingAt(evidence) + startTimeout, finding };
}

/** A helper container that finished its part leaves the pod unready, and nothing is wrong. */
const unexplained = (evidence: Case): Finding | undefined =>
  evidence.pod.containers.some(({ role, exit }) => role === 'app' && exit)
    ? undefined
    : {
        kind: 'unknown',
        reason: evidence.ready?.reason,
        message: evidence.ready?.message,
        summary: sentence('Not ready', evidence.ready?.message),
        hint: `Look for clues: ${describePod(evidence)}`,
      };
