/** Finds the step that failed in a CI job's log. Earlier steps passed, and later ones report or clean up. */
import { anyOf } from './any-of.ts';

// A command that only passes on an earlier status belongs to the step before it.
const startsStep = anyOf(/^##\[group\]Run /, /^\$ (?!exit|if |echo|test |\[)\S/);
const startsCleanup = anyOf(/^(?:Post job cleanup|Running after.script|Uploading artifacts for failed job)/);
export const failsStep = anyOf(
  /^(?:##\[error\]|Error: Process completed with exit code)/,
  /^The command ".*" (?:failed and )?exited with [1-9]/,
);
/** GitLab gives its own reasons only after it has cleaned up. */
const isRunnerVerdict = anyOf(/^ERROR: Job failed(?: \(system failure\)|: execution took)/);

/** A log without steps is all one step. */
export function failedStep(lines: string[]): { step: string[]; after: string[] } {
  const failedAt = lines.findIndex(failsStep);
  const end = lines.findIndex(
    (line, at) => startsCleanup(line) || (failedAt >= 0 && at > failedAt && startsStep(line)),
  );
  const [counted, after] = end < 0 ? [lines, []] : [lines.slice(0, end), lines.slice(end)];
  const step = counted.slice(Math.max(0, counted.findLastIndex(startsStep)));
  // GitHub quotes the step's script and environment in a group.
  const quoted = step[0]?.startsWith('##[group]Run ') ? step.indexOf('##[endgroup]') + 1 : 0;
  return { step: [...step.slice(quoted), ...after.filter(isRunnerVerdict)], after };
}
