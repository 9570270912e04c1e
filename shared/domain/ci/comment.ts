/**
 * A pipeline's comment, which may be public. A verdict's summary quotes Kubernetes and names nodes, so the words here
 * are chosen by the cause alone. Both systems act on mentions, and GitLab on a line that begins with a slash.
 */

import type { CauseKind, RerunAnswer, Verdict } from '../../contract.ts';
import { oneLine, plural, truncate } from '../../lib/text.ts';
import { isDeath } from '../verdict/outcome.ts';
import type { CiJob } from './types.ts';

export interface Casualty {
  job: CiJob;
  verdict: Verdict;
  answer: RerunAnswer;
  /** Of the container at fault. */
  container?: { image?: string; memoryLimit?: string };
}

const MAX_JOBS_NAMED = 50;

const WHAT_HAPPENED: Record<CauseKind, string> = {
  deleted: 'Its pod was deleted',
  preempted: 'Its pod was preempted',
  evicted: 'Its pod was evicted',
  'node-lost': 'The machine that it ran on was lost',
  'node-shutdown': 'The machine that it ran on was shut down',
  'node-fault': 'The machine that it ran on has a fault',
  rejected: 'The machine that it was sent to rejected its pod',
  'oom-killed': 'It ran out of memory and was killed',
  'start-error': 'One of its containers could not be started',
  'exit-error': 'One of its containers exited with an error',
  'probe-failed': 'One of its containers failed a health check',
  'deadline-exceeded': "It ran past its pod's time limit",
  'image-pull': 'Its image could not be pulled',
  'config-error': "Its pod's configuration is wrong",
  volume: 'One of its volumes could not be mounted',
  network: "Its pod's network could not be set up",
  unschedulable: 'No machine could take its pod',
  gated: 'Its pod was never admitted',
  'not-created': 'Its pod could not be created',
  'peer-failed': 'It was stopped because a pod that it works with failed',
  completed: 'Its pod ended',
  unknown: 'Its pod ended, and the reason is not known',
};

const ADVICE: Partial<Record<CauseKind, string>> = {
  'oom-killed': 'Raise its memory limit, or make it use less.',
  'image-pull': "Check the image's name and tag, and that the runner may pull it.",
  'start-error': "Check the image's entrypoint and command.",
  'exit-error': "Check the job's image and services.",
  'deadline-exceeded': 'Raise the limit, or find what made it slow.',
  unschedulable: 'Check what the job asks for, or ask whoever runs the cluster.',
  evicted: 'It used more than its limits allow, most often of disk. Raise them, or make it use less.',
};

/** Nothing in a code span is markup. The look-alikes keep it inert for whatever reads the raw text. */
const code = (text: string) =>
  `\`${truncate(oneLine(text), 120).replaceAll('`', "'").replaceAll('@', '＠').replaceAll('<', '‹') || '?'}\``;

const linked = (text: string, url: string | null | undefined) =>
  url ? `[${text}](${url.replace(/[()<>@`\\\s]/g, (each) => `%${each.charCodeAt(0).toString(16)}`)})` : text;

function detailOf({ verdict: { cause }, container }: Casualty): string {
  if (cause?.kind === 'oom-killed' && container?.memoryLimit)
    return ` (limit ${code(container.memoryLimit)})`;
  return cause?.kind === 'image-pull' && container?.image ? ` (${code(container.image)})` : '';
}

function nextStep({ decision, reason, url }: RerunAnswer): string {
  if (decision === 'rerun') return `podvigil ${linked('ran it again', url)}.`;
  if (decision === 'would-rerun') return `${reason} Retry it yourself.`;
  if (decision === 'waiting') return `A re-run is not decided yet. ${reason}`;
  return url
    ? `It has been ${linked('run again', url)} already.`
    : `podvigil will not run it again. ${reason}`;
}

function lineOf(casualty: Casualty, publicUrl: string | null): string {
  const { job, verdict, answer } = casualty;
  const { cause, retryable, namespace, name, uid } = verdict;
  const kind = cause?.kind ?? 'unknown';
  const advice = retryable
    ? 'That was the platform, so you need not change anything.'
    : isDeath(verdict) && (ADVICE[kind] ?? 'Ask whoever runs the cluster.');
  const details = publicUrl && `${linked('Details', `${publicUrl}/#/pods/${namespace}/${name}?uid=${uid}`)}.`;
  const lead = `- ${code(job.name)} (${linked('job', job.url)}): ${WHAT_HAPPENED[kind]}${detailOf(casualty)}.`;
  return [lead, advice, nextStep(answer), details].filter(Boolean).join(' ');
}

/** `marker` is how the comment is found again. */
export function commentOn(casualties: Casualty[], marker: string, publicUrl: string | null): string {
  // Of a job's two pods, the one that died speaks for it.
  const byDeath = casualties.toSorted((a, b) => Number(isDeath(a.verdict)) - Number(isDeath(b.verdict)));
  const jobs = [...new Map(byDeath.map((each) => [each.job.id, each])).values()].sort(
    (a, b) => a.job.id - b.job.id,
  );
  const more = jobs.length - MAX_JOBS_NAMED;
  return [
    `**podvigil**: what became of ${plural(jobs.length, 'job')} of pipeline ${jobs[0]?.job.pipeline}`,
    jobs
      .slice(0, MAX_JOBS_NAMED)
      .map((each) => lineOf(each, publicUrl))
      .join('\n'),
    ...(more > 0 ? [`And ${more} more.`] : []),
    marker,
  ].join('\n\n');
}
