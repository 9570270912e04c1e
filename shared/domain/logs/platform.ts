/** Blaming the platform re-runs someone's job, so any other account of the failure defeats it. */
import { anyOf } from './any-of.ts';
import { aboveTraceback, type Candidate, verdictOnCode } from './findings.ts';
import { isRetry, isShutdown } from './noise.ts';
import { RANKS } from './ranks.ts';
import { SIGNALS, signalOf } from './signals.ts';
import { failsStep } from './step.ts';

const REACH = 5;
/** NCCL quotes CUDA's errors, which are its own report and no mere mention. */
const QUOTED = /"[^"]*"|(?<!\w|failure (?:\d+ )?)'[^']*'|`[^`]*`/g;

/** Commands that gather evidence or clean up are no work. */
export const isWork = anyOf(
  /^(?:\[progress\]|\s*[✓✔] |ok |PASS\b)/,
  /^[$+]+ (?!dmesg|journalctl|nvidia-|tail|head|grep|cat|echo|exit|rm|kill|clean|\[|\w+=)/,
  /^(?!\s|frame #|wandb).*\b(?:(?:loss|epoch|step|iter\w{0,5})\W{1,3}\d|passed\b|succeeded|successfully$)/i,
  /^(?!\s).*\b(?:recovered|resum(?:ed|ing)|continuing|(?:on|using) (?:the )?CPU)/i,
);

/** How a broken GPU shows in the program that used it. */
const isGpuFailure = anyOf(
  /CUDA[ _](?:error|driver|unknown|failure)|NCCL|NVML|cuBLAS|cuDNN|no (?:CUDA )?GPU/i,
);
const isAboutGpu = anyOf(/cuda|gpu|nvml|nvidia|nvrm|pcie/i);

export const blamesPlatform = ({ signal }: Candidate): boolean =>
  signal !== null && SIGNALS[signal].fault === 'platform';

function isRival(other: Candidate, suspect: Candidate, step: string[]): boolean {
  const { rank, line, signal } = other;
  const isLater = other.at > suspect.at;
  if (signal && SIGNALS[signal].fault === 'job') return true;
  if (blamesPlatform(other) || rank === 'echo' || isGpuFailure(line)) return false;
  // The step had failed already, and not by being stopped.
  if (rank === 'wrapper') return !isLater && /Process completed with exit code (?!143|130)/.test(line);
  if (isLater && rank === 'crash') return !aboveTraceback(step, other.at).startsWith('The above exception');
  if (isLater) return signal !== null || !(isAboutGpu(line) || (rank === 'mention' && isShutdown(line)));
  // The kernel's log is the whole node's, and may be weeks old.
  if (suspect.line.includes('NVRM')) return rank !== 'mention' && !isAboutGpu(line.replace(/cuda:\d/g, ''));
  return rank === 'crash' && !signal && other.distance <= RANKS.crash.reach;
}

/** The last finding that blames the platform, if it is what ended the job. */
export function platformFault(
  findings: Candidate[],
  { all, step, after }: Record<'all' | 'step' | 'after', string[]>,
): Candidate | undefined {
  const suspect = findings.find(blamesPlatform);
  const endedTheJob =
    suspect &&
    suspect.distance <= REACH &&
    signalOf(suspect.line.replace(QUOTED, '')) === suspect.signal &&
    !step.slice(suspect.at + 1).some((line) => isWork(line) || isRetry(line)) &&
    !findings.some((other) => isRival(other, suspect, step)) &&
    !after.some(failsStep) &&
    !all.some((line) => verdictOnCode(line.trimStart()));
  return endedTheJob ? suspect : undefined;
}
