/** Finds the line of a log that says why its job failed, and what that means. docs/logs.md gives the method. */
import { abridge, oneLine } from '../../lib/text.ts';
import { aboveTraceback, type Candidate, findingsIn } from './findings.ts';
import { linesOf, PROGRESS } from './lines.ts';
import { isBoilerplate, isShutdown, isWarning } from './noise.ts';
import { blamesPlatform, isWork, platformFault } from './platform.ts';
import { RANKS, type Rank } from './ranks.ts';
import type { SignalName } from './signals.ts';
import { failedStep } from './step.ts';

export interface LogReading {
  line: string | null;
  signal: SignalName | null;
}

const MAX_SHOWN = 400;
/** Findings with no more ordinary lines between them than this belong together. */
const RUN = 3;

function bestRanked(findings: Candidate[]): Candidate | undefined {
  for (const [name, { reach, takes }] of Object.entries<Rank>(RANKS)) {
    const near = findings.filter(({ rank, distance }) => rank === name && distance <= reach);
    const [last] = near;
    if (!last) continue;
    if (takes === 'first') return near.at(-1);
    return takes ? near.findLast(({ distance }) => distance <= last.distance + RUN) : last;
  }
  return undefined;
}

/** A line that passes a failure on gives way to what it passes on. */
function behind(chosen: Candidate, findings: Candidate[], step: string[]): Candidate {
  const earlier = findings.filter(({ at }) => at < chosen.at);
  if (chosen.rank === 'testCount')
    return { ...(findings.find(({ rank }) => rank === 'crash') ?? chosen), signal: chosen.signal };
  if (chosen.rank === 'crash' && !chosen.signal) {
    const isChained = aboveTraceback(step, chosen.at).startsWith('The above exception');
    const cause = earlier.find(({ rank }) => rank === 'crash');
    return isChained && cause?.signal ? cause : chosen;
  }
  if (chosen.rank !== 'wrapper') return chosen;
  const far = earlier.find(({ rank }) => rank === 'root' || rank === 'crash' || rank === 'error');
  if (far) return { ...far, signal: null };
  const line = step[chosen.at - 1]?.trimStart() ?? '';
  const saysNothing = [isBoilerplate, isWarning, isShutdown, isWork].some((matches) => matches(line));
  return saysNothing ? chosen : { ...chosen, at: chosen.at - 1, line };
}

/** A line that ends in a colon leaves its reason to the next. */
function withReason({ line, at }: Candidate, step: string[]): string {
  const next = step[at + 1] ?? '';
  return line.endsWith(':') && next !== PROGRESS && !isBoilerplate(next.trimStart())
    ? `${line} ${next}`
    : line;
}

/** `text` is the masked end of a container's log, or a termination message that holds one. */
export function readLog(text: string): LogReading {
  const all = linesOf(text);
  const { step, after } = failedStep(all);
  const found = findingsIn(step);
  // Unless it is proven, a platform's fault is only something that the log mentions.
  const findings = found.map(
    (each): Candidate => (blamesPlatform(each) ? { ...each, rank: 'mention', signal: null } : each),
  );
  const ranked = bestRanked(findings);
  const chosen = platformFault(found, { all, step, after }) ?? (ranked && behind(ranked, findings, step));
  if (!chosen) return { line: null, signal: null };
  const line = oneLine(withReason(chosen, step)).replace(/^##\[error\]/, '');
  return { line: abridge(line, MAX_SHOWN), signal: chosen.signal };
}
