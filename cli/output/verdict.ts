import type { OomKills, PodDetail, State, TimelineEntry, Verdict } from '../../shared/contract.ts';
import { paint, podName } from '../../shared/lib/terminal.ts';
import { oneLine, plainText } from '../../shared/lib/text.ts';
import { formatTable } from './table.ts';
import { STATE_STYLES } from './terminal.ts';

export const stateCell = (state: State) => ({ text: state, style: STATE_STYLES[state] });

/** What someone who was depending on the pod needs to hear. */
export const summaryWithHint = (
  { summary, lastKnown, hint }: Pick<Verdict, 'summary' | 'hint'> & { lastKnown?: string | null },
  lead = summary,
): string =>
  [lead, lastKnown && `Last known: ${lastKnown}`, hint && `Hint: ${hint}`]
    .flatMap((line) => (line ? oneLine(line) : []))
    .join('\n');

const oomLine = ({ count, limit, since }: OomKills) =>
  count > 1
    ? `This job has hit its limit of ${limit} ${count} times since ${since}.`
    : `This is the only time on record that this job has hit its limit of ${limit}.`;

const LOG_LINES_SHOWN = 20;

const indent = (text: string) => text.replace(/^/gm, '    ');

/** A verdict and its timeline, for a person. */
export function describeVerdict(pod: Verdict & { history: TimelineEntry[] } & Partial<PodDetail>): string {
  const { state, cause, reap, history, logTail } = pod;
  const facts = Object.entries({
    'Log says': pod.logLine,
    Hint: pod.hint,
    'OOM kills': pod.oomKills && oomLine(pod.oomKills),
    Work: pod.work === 'none' ? null : pod.work,
    Job:
      pod.job &&
      [pod.job.project, pod.job.name, pod.job.user && `by ${pod.job.user}`, pod.job.url]
        .filter(Boolean)
        .join('  '),
    Team: pod.team === pod.namespace ? null : pod.team,
    'Last known': state === 'ready' ? null : pod.lastKnown,
    Since: pod.since,
    Node: pod.node,
    Risk: pod.risk?.message,
    Owner: pod.owner && `${pod.owner.kind} ${pod.owner.name}`,
    Restarts: pod.restarts || null,
    Retryable:
      cause && state !== 'succeeded' && state !== 'starting'
        ? pod.retryable
          ? 'yes, on another pod'
          : 'no'
        : null,
    'Re-run': pod.rerun && `${pod.rerun.decision}. ${pod.rerun.reason} ${pod.rerun.url ?? ''}`,
    Reap:
      reap &&
      `${reap.decision}. ${reap.reason}${reap.decision === 'keep' && reap.dueAt ? ` Due at ${reap.dueAt}.` : ''}`,
    UID: pod.uid,
  }).flatMap(([label, value]) =>
    value ? `  ${paint('dim', `${label}:`.padEnd(12))}${oneLine(String(value))}` : [],
  );
  const timeline = formatTable(
    ['AT', 'STATE', 'SUMMARY'],
    history.map((entry) => [entry.at.replace(/\.\d+Z$/, 'Z'), stateCell(entry.state), entry.summary]),
    (process.stdout.columns || Infinity) - 4,
  );
  return [
    `${paint('bold', podName(pod))} is ${paint(STATE_STYLES[state], state)}${cause ? ` (${cause.kind})` : ''}`,
    `  ${oneLine(pod.summary)}`,
    ...facts,
    ...(history.length > 1 ? [`  ${paint('dim', 'Timeline:')}`, indent(timeline)] : []),
    ...(logTail
      ? [
          `  ${paint('dim', 'End of its log:')}`,
          indent(plainText(logTail).trimEnd().split('\n').slice(-LOG_LINES_SHOWN).join('\n')),
        ]
      : []),
  ].join('\n');
}
