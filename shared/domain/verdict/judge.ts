import type { Cause, State, Verdict } from '../../contract.ts';
import { oneLine } from '../../lib/text.ts';
import { earliest, iso, isoOrNull } from '../../lib/time.ts';
import { latestExit, possibleMains, wouldRestart } from '../facts/containers.ts';
import type { Runner } from '../runners/runner.ts';
import type { JudgeRules } from '../settings/types.ts';
import type { NodeFacts, PodFacts } from '../snapshots/facts.ts';
import { isTerminal } from '../snapshots/snapshot.ts';
import type { Container } from '../snapshots/types.ts';
import { exitCodeOf, explainExit } from './causes/exits.ts';
import { type Finding, lowerFirst } from './causes/finding.ts';
import { rebootBehind } from './causes/node-loss.ts';
import { collectEvidence, type Evidence } from './evidence.ts';
import { identityOf } from './identity.ts';
import { lastKnownOf } from './last-known.ts';
import { riskOf } from './node-risk.ts';
import { isOver, toCause } from './outcome.ts';
import { podStatusOf } from './status.ts';
import { workOf } from './work.ts';

export interface Judgement {
  verdict: Verdict;
  /** When the verdict could next change with no new observation. */
  nextChangeAt: number | undefined;
  /** Only a guess at the main container says that the work has ended; the phase does not. */
  restsOnGuess: boolean;
  /** Its node is gone or out of service, so no kubelet will ever finish a delete. */
  abandoned: boolean;
  mainContainer: string | undefined;
  /** The main container, or all that may be it. */
  candidates: Container[];
  /** A container that is running and ready, and is the main one or may be. */
  atWork: string | undefined;
  /** Why the main container's previous run ended, once it runs again. */
  lastRun: Pick<Verdict, 'cause' | 'summary'> | undefined;
  runner: Runner | undefined;
}

const PLAIN_SUMMARIES: Partial<Record<State, string>> = { ready: 'Ready.', starting: 'Starting.' };

/** The verdict on one pod: a pure function of facts and time. */
export function judge(
  facts: PodFacts,
  nodeFacts: NodeFacts | undefined,
  rules: JudgeRules & { cluster: string; pool: string | null },
  now: number,
): Judgement {
  const evidence = collectEvidence(facts, nodeFacts, rules, now);
  const { pod, main, node } = evidence;
  const status = podStatusOf(evidence);
  const { state, since, until } = status;
  const { work, retryable, finding } = workOf(evidence, status);
  const stopped = hasStopped(evidence);
  const risk = isOver(state) || state === 'lost' ? undefined : riskOf(nodeFacts, now);
  const summary =
    state === 'ready' && risk
      ? `Ready, but ${lowerFirst(risk.message)}`
      : (finding?.summary ?? PLAIN_SUMMARIES[state] ?? 'Not ready.');
  const { team, job } = identityOf(evidence);
  return {
    verdict: {
      cluster: rules.cluster,
      pool: rules.pool,
      namespace: facts.namespace,
      name: facts.name,
      uid: facts.uid,
      node: evidence.nodeName ?? null,
      ip: pod.ip ?? null,
      port: rules.port,
      owner: pod.owner ? { kind: pod.owner.kind, name: pod.owner.name } : null,
      labels: pod.labels,
      team,
      job,
      image: main?.image ?? null,
      startedAt: isoOrNull(main?.running?.since ?? (main && latestExit(main))?.startedAt),
      requests: pod.requests ?? (pod.containers.length > 0 ? { cpu: 0, memory: 0, gpu: 0 } : null),
      placeholder: facts.placeholder && true,
      state,
      since: iso(since ?? pod.createdAt ?? facts.newest?.at ?? now),
      cause: finding ? causeOf(finding, evidence) : null,
      work,
      selectable: state === 'ready' && !risk?.doomed,
      stopped,
      retryable,
      restarts: main?.restarts ?? 0,
      risk: risk ? { reason: risk.reason, message: risk.message } : null,
      deadline: isOver(state) ? null : isoOrNull(earliest(facts.memory.deletion?.deadline, risk?.deadline)),
      summary: oneLine(summary),
      lastKnown: lastKnownOf(evidence),
      hint: finding?.hint ? oneLine(finding.hint) : null,
    },
    nextChangeAt: earliest(until, risk?.until),
    restsOnGuess: evidence.guessed && evidence.end !== undefined && !isTerminal(pod),
    abandoned: node.goneSince !== undefined || node.outOfService,
    mainContainer: main?.name,
    candidates: evidence.candidates,
    atWork: possibleMains(pod, rules.containers).find(({ running, ready }) => running && ready)?.name,
    lastRun: explainLastRun(evidence),
    runner: evidence.runner,
  };
}

function explainLastRun(evidence: Evidence): Judgement['lastRun'] {
  const { main } = evidence;
  if (!main?.running || !main.lastExit) return undefined;
  const finding = rebootBehind(evidence, main.lastExit) ?? explainExit(evidence, main, main.lastExit);
  return { cause: causeOf(finding, evidence), summary: oneLine(finding.summary) };
}

const causeOf = (finding: Finding, { end }: Evidence): Cause =>
  toCause({
    ...finding,
    container: finding.container ?? (end?.exit && end.container?.name),
    exitCode: finding.exitCode ?? (end?.exit && exitCodeOf(end.exit)),
  });

/** A container last reported running is not known to have stopped, whatever became of the pod. */
function hasStopped({ pod, candidates, end, facts }: Evidence): boolean {
  if (!facts.newest || candidates.some(({ running }) => running)) return false;
  if (isTerminal(pod) || (end && (candidates.length < 2 || end.container?.role === 'init'))) return true;
  const isOver = (each: Container) => each.exit && (pod.deletion || !wouldRestart(pod, each, each.exit));
  if (candidates.some(({ exit }) => exit)) return candidates.every(isOver);
  // Deleted before any node had it.
  return !pod.node && (pod.deletion !== undefined || facts.tombstone?.witnessed === true);
}
