import type { TimelineEntry, Verdict } from '../shared/contract.ts';
import { mergeNode, noNodeFacts } from '../shared/domain/facts/merge-node.ts';
import { mergePod, noFacts } from '../shared/domain/facts/merge-pod.ts';
import { extendTimeline } from '../shared/domain/pod/timeline.ts';
import { DEFAULT_RULES, poolFor } from '../shared/domain/settings/pools.ts';
import type { Config } from '../shared/domain/settings/types.ts';
import type { NodeFacts, PodFacts } from '../shared/domain/snapshots/facts.ts';
import type { NodeObservation, PodObservation, PodRef } from '../shared/domain/snapshots/types.ts';
import { nodeNameIn } from '../shared/domain/verdict/evidence.ts';
import { type Judgement, judge } from '../shared/domain/verdict/judge.ts';
import { hasChanged } from '../shared/domain/verdict/outcome.ts';
import { UsageError } from '../shared/lib/errors.ts';
import { iso, latest } from '../shared/lib/time.ts';
import { systemClock } from '../shared/ports/clock.ts';
import { ObservationCollector, type PodInput } from './gather.ts';
import { asLogAlone, readGivenLog, UNNAMED } from './given-log.ts';
import { judgeWithOwners } from './owners.ts';
import { asGlimpsed } from './pasted/glimpses.ts';
import { type InputLine, type ReadOptions, readObjects } from './read-objects.ts';

export interface Explanation {
  verdict: Verdict;
  history: TimelineEntry[];
  /** Only if a log was given. */
  logLine?: string | null;
}

export interface ExplainOptions extends ReadOptions {
  container?: string;
  config?: Pick<Config, 'cluster' | 'pools'>;
  /** The file with the log of the one pod that is wanted. */
  log?: string;
  isWanted?: (pod: PodRef) => boolean;
}

type Rules = Parameters<typeof judge>[2];
type Observation = PodObservation | NodeObservation;

/** The verdict and timeline of each pod in a file, in order of first mention. */
export const explainFile = (file: string, options: ExplainOptions): Promise<Explanation[]> =>
  explainLines(readObjects(file, options), options);

export async function explainLog(log: string, { config, now }: ExplainOptions): Promise<Explanation[]> {
  const found = await explainLines([UNNAMED], { log, config, now, container: 'unnamed' });
  return found.map(({ verdict, logLine = null }) => ({
    verdict: asLogAlone(verdict, logLine),
    history: [],
    logLine,
  }));
}

export async function explainLines(
  lines: AsyncIterable<InputLine> | InputLine[],
  options: ExplainOptions,
): Promise<Explanation[]> {
  const { config: { cluster, pools } = { cluster: 'default', pools: [] }, isWanted = () => true } = options;
  const present = options.now ?? systemClock.now();
  const collector = new ObservationCollector(present, pools);
  let recordedUntil: number | undefined;
  for await (const line of lines) {
    if (line.at !== undefined && line.at > (options.now ?? Infinity)) continue;
    recordedUntil = latest(recordedUntil, line.at);
    collector.add(line);
  }

  const now = options.now ?? recordedUntil ?? present;
  const poolOf = ({ namespace, newest }: PodFacts) => poolFor(pools, namespace, newest?.pod.labels ?? {});
  const rulesOf = (facts: PodFacts): Rules => {
    const pool = poolOf(facts);
    const named = options.container && { containers: [options.container] };
    return { ...(pool ?? DEFAULT_RULES), ...named, cluster, pool: pool?.name ?? null };
  };
  const isRecording = recordedUntil !== undefined;
  const nodes = new Map(
    [...collector.nodes].map(([name, seen]) => [name, seen.reduce(mergeNode, noNodeFacts(name))]),
  );
  const judgementOf = (facts: PodFacts) =>
    judge(
      isRecording ? facts : asFirstSeenAt(facts, now),
      nodes.get(nodeNameIn(facts) ?? ''),
      rulesOf(facts),
      now,
    );

  const pods = collector.finish().map((input) => {
    const missingAt = input.pod ? isRecording && replacedAt(input, collector.sameNamePodsOf(input)) : now;
    if (missingAt)
      input.observations.push({
        type: 'pod-missing',
        ref: input,
        stamp: { epoch: 0, rv: '0', at: missingAt },
      });
    return { facts: input.observations.reduce(mergePod, noFacts(input)), position: input.position, input };
  });

  let logLine: Explanation['logLine'];
  if (options.log !== undefined) {
    const pod = theOnly(pods.filter(({ facts }) => isWanted(facts)));
    if (pools.length > 0 && !poolOf(pod.facts))
      options.warn?.('The pod is in no pool of the config, so no rules apply to it. Name one with --pool.');
    const given = await readGivenLog(options.log, pod.facts, judgementOf(pod.facts), poolOf(pod.facts));
    pod.facts = { ...pod.facts, fromLog: given.fromLog };
    logLine = given.logLine;
  }

  return judgeWithOwners(pods, collector, (facts) => judgementOf(facts).verdict, now)
    .filter(({ facts }) => isWanted(facts) && !(options.log !== undefined && facts.placeholder))
    .map(({ facts, verdict: judged, input: podInput }) => {
      const verdict = podInput?.isGlimpse ? asGlimpsed(judged) : judged;
      // Nothing says when such a pod went, and its last Event is nearer to that than the present is.
      if (podInput && !podInput.pod) verdict.since = iso(Math.min(podInput.goneAt ?? now, now));

      const timeline = new Timeline();
      const own = podInput?.observations ?? [];
      if (own.filter(({ type }) => type === 'pod').length > 1 || (isRecording && podInput?.pod)) {
        const ofNode = collector.nodes.get(nodeNameIn(facts) ?? '') ?? [];
        const { fromOwners, fromLog } = facts;
        timeline.replay({ ...noFacts(facts), fromOwners, fromLog }, [...own, ...ofNode], rulesOf(facts), now);
      }
      timeline.note(verdict, now);
      return { verdict, history: timeline.entries, logLine };
    });
}

function theOnly<T>(pods: T[]): T {
  const [pod, another] = pods;
  if (!pod) throw new UsageError('The input has no such pod for --log. Leave out -f to read the log alone.');
  if (another)
    throw new UsageError(
      `The input has ${pods.length} pods. Say whose log it is, with NAMESPACE/NAME or --uid.`,
    );
  return pod;
}

/** A recording may miss a delete, but a name is only given again once its bearer is gone. */
function replacedAt({ observations, createdAt = Infinity, goneAt }: PodInput, sameNamePods: PodInput[]) {
  if (goneAt !== undefined) return undefined;
  const seenAt = observations.findLast(({ type }) => type === 'pod')?.stamp.at ?? 0;
  const born = sameNamePods.find((other) => other.pod && (other.createdAt ?? 0) > createdAt)?.createdAt;
  return born && Math.max(born, seenAt);
}

/** The dates in a dump do not show when a scheduling gate was lifted. */
function asFirstSeenAt(facts: PodFacts, now: number): PodFacts {
  const { memory } = facts;
  return { ...facts, memory: { ...memory, ungatedSeenAt: memory.ungatedSeenAt && now } };
}

class Timeline {
  entries: TimelineEntry[] = [];
  #last: Verdict | undefined;

  note(verdict: Verdict, at: number): void {
    const { state, since, cause, summary } = verdict;
    if (hasChanged(this.#last, verdict))
      this.entries = extendTimeline(this.entries, {
        at: this.#last?.state === state ? iso(at) : since,
        state,
        cause,
        summary,
      });
    this.#last = verdict;
  }

  /** Judges after each observation, and wherever time alone changes the verdict between two. */
  replay(facts: PodFacts, observations: Observation[], rules: Rules, now: number): void {
    let pod = facts;
    let node: NodeFacts | undefined;
    const ordered = observations.toSorted((a, b) => a.stamp.at - b.stamp.at);
    for (const [index, observation] of ordered.entries()) {
      if ('ref' in observation) pod = mergePod(pod, observation);
      else node = mergeNode(node ?? noNodeFacts(observation.name), observation);
      if (!pod.newest) continue;
      const known = pod.newest.pod.node ? node : undefined;
      const until = ordered[index + 1]?.stamp.at ?? now;
      let at = observation.stamp.at;
      do {
        const { verdict, nextChangeAt }: Judgement = judge(pod, known, rules, at);
        this.note(verdict, at);
        at = nextChangeAt !== undefined && nextChangeAt > at ? nextChangeAt : until;
      } while (at < until);
    }
  }
}
