/** Gives each line that speaks of a failure its rank and its signal. */
import { isBoilerplate, isRetry, isShutdown, isWarning, isWrapper } from './noise.ts';
import * as ranks from './ranks.ts';
import { SIGNALS, type SignalName, signalOf } from './signals.ts';

export interface Candidate {
  at: number;
  line: string;
  rank: ranks.RankName;
  signal: SignalName | null;
  /** How many ordinary lines follow it. */
  distance: number;
}

type Kind = Pick<Candidate, 'rank' | 'signal'>;

/** Further back than either of these, only tests and compilers are heard. */
const MAX_DISTANCE = 60;
const MAX_HEARD = 150;

const isIndented = (line = '') => line.startsWith(' ') || line.startsWith('\t');

/** Python prints a line of source under each frame. */
const isQuotedSource = (lines: string[], at: number) =>
  lines[at]?.startsWith('    ') && /^ +File "/.test(lines[at - 1] ?? '');

/** The line above the Python traceback that ends here, which says how it came about. */
export function aboveTraceback(lines: string[], at: number): string {
  let top = at - 1;
  while (isIndented(lines[top])) top--;
  return lines[top]?.startsWith('Traceback') ? (lines[top - 1] ?? '') : '';
}

/** What a test runner, a compiler or a linter holds against the code. */
export function verdictOnCode(line: string): Kind | undefined {
  if (ranks.isFailedTest(line)) return { rank: 'test', signal: 'test-failed' };
  if (ranks.isFailedTestCount(line)) return { rank: 'testCount', signal: 'test-failed' };
  if (!ranks.isCodeError(line)) return undefined;
  // Compilers report a full disk or a failed download in the same form.
  const signal = signalOf(line);
  return { rank: 'code', signal: signal && SIGNALS[signal].fault === 'unclear' ? signal : 'code-error' };
}

function isReason(lines: string[], at: number, line: string): boolean {
  if (ranks.introducesReason(lines[at - 1] ?? '')) return true;
  // Gradle nests its reasons, and a stack tells Node's plain `Error` from a mere message.
  if (line.startsWith('> ')) return lines.slice(Math.max(0, at - 8), at).includes('* What went wrong:');
  return line.startsWith('Error') && /^\s+at /.test(lines[at + 1] ?? '');
}

function rankOf(
  lines: string[],
  at: number,
  line: string,
  signal: SignalName | null,
): Kind['rank'] | undefined {
  // A bare "Killed" may be a launcher clearing up after a crash.
  if (signal) return line === 'Killed' ? 'echo' : (SIGNALS[signal].role ?? 'crash');
  if (isWrapper(line)) return 'wrapper';
  if (ranks.isEcho(line)) return 'echo';
  if (ranks.isCrash(line) || isReason(lines, at, line)) return 'crash';
  if (ranks.isError(line)) return 'error';
  return ranks.mentionsFailure(line) ? 'mention' : undefined;
}

function kindOf(lines: string[], at: number, line: string): Kind | undefined {
  if (isWarning(line)) return undefined;
  // An assertion quotes what it expected, which need not have happened.
  const signal = /^(?:[\w.]*Assertion|[Ee]xpected)/.test(line) ? null : signalOf(line);
  const rank = rankOf(lines, at, line, signal);
  if (!rank) return undefined;
  const next = lines[at + 1] ?? '';
  const wasSurvived =
    isRetry(line) ||
    (isRetry(next) && !signalOf(next)) ||
    (!isIndented(lines[at]) && aboveTraceback(lines, at).startsWith('Exception ignored'));
  return wasSurvived ? undefined : { rank, signal };
}

/** The last line comes first. */
export function findingsIn(lines: string[]): Candidate[] {
  const findings: Candidate[] = [];
  let [distance, heard] = [0, 0];
  for (let at = lines.length - 1; at >= 0; at--) {
    if (isQuotedSource(lines, at)) continue;
    const line = (lines[at] ?? '').trimStart().replace(/^##\[error\](?=\S+[:(]\d)/, '');
    let kind = verdictOnCode(line);
    if (!kind && distance <= MAX_DISTANCE && heard < MAX_HEARD) {
      if (isBoilerplate(line)) continue;
      heard++;
      kind = kindOf(lines, at, line);
      if (!kind && isShutdown(line)) continue;
    }
    if (kind) findings.push({ rank: kind.rank, signal: kind.signal, at, line, distance });
    else if (!isIndented(lines[at])) distance++;
  }
  return findings;
}
