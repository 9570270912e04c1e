import type { JobState, JobVerdict } from '../../shared/contract.ts';
import { paint } from '../../shared/lib/terminal.ts';
import { oneLine } from '../../shared/lib/text.ts';
import { formatTable } from './table.ts';
import { stateCell } from './verdict.ts';

const title = ({ namespace, name }: JobVerdict) => oneLine(`Job ${namespace}/${name}`);

const standing = (state: JobState) =>
  `${state === 'failed' || state === 'succeeded' ? 'has' : 'is'} ${state}`;

export const jobLine = (job: JobVerdict): string => `${title(job)} ${standing(job.state)}. ${job.summary}`;

const PODS_SHOWN = 20;

/** A Job and its pods, for a person. */
export function describeJob(job: JobVerdict): string {
  const { state, cause, hint, pods } = job;
  const retryable = state === 'failed' && (job.retryable ? 'yes' : 'no');
  const table = formatTable(
    ['POD', 'STATE', 'NODE', 'SUMMARY'],
    pods
      .slice(0, PODS_SHOWN)
      .map((pod) => [
        pod.placeholder ? '(missing)' : pod.name,
        stateCell(pod.state),
        pod.node ?? '',
        pod.summary,
      ]),
    (process.stdout.columns || Infinity) - 2,
  );
  return [
    `${paint('bold', title(job))} ${standing(state)}${cause && state !== 'succeeded' ? ` (${cause.kind})` : ''}`,
    `  ${oneLine(job.summary)}`,
    hint && `  ${paint('dim', 'Hint:'.padEnd(12))}${oneLine(hint)}`,
    retryable && `  ${paint('dim', 'Retryable:'.padEnd(12))}${retryable}`,
    pods.length > 0 && `\n${table.replace(/^/gm, '  ')}`,
    pods.length > PODS_SHOWN && `  and ${pods.length - PODS_SHOWN} more`,
  ]
    .filter(Boolean)
    .join('\n');
}
