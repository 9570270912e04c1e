import type { JobIdentity } from '../../../shared/contract.ts';
import type { Alert } from '../../../shared/domain/records/message.ts';
import { oneLine, truncate } from '../../../shared/lib/text.ts';

/** Whose work an alert is about, in words. Anyone who can make a pod can write a job's fields. */

const JOBS_IN_TITLE = 2;
const JOBS_NAMED = 4;

export const teamOf = ({ incident, team, pods }: Alert): string | undefined =>
  (incident ? team : pods[0]?.team) ?? undefined;

/** The job that all its pods share, or else the jobs of those that it shows. */
export function jobsOf({ job, pods }: Alert): JobIdentity[] {
  const jobs = job ? [job] : pods.flatMap((pod) => pod.job ?? []);
  return [...new Map(jobs.map((each) => [JSON.stringify(each), each])).values()];
}

/** Names a few of the jobs, and does not pass them off as all. */
function list(alert: Alert, names: string[], max: number): string {
  const distinct = [...new Set(names)].filter(Boolean);
  const isWhole = alert.job || alert.pods.filter(({ job }) => job).length >= alert.count;
  const hasMore = distinct.length > max || (distinct.length > 0 && !isWhole);
  return `${distinct.slice(0, max).join(', ')}${hasMore ? ' and others' : ''}`;
}

/** Words, and single marks within them. No markup makes anything of that. */
export const inertName = ({ name, project }: JobIdentity, max = 60): string =>
  truncate(
    (name ?? project ?? '').match(/(#(?=\d))?[\p{L}\p{N}]+([-_./][\p{L}\p{N}]+)*/gu)?.join(' ') ?? '',
    max,
  );

/** `Job train. `, or nothing. It is safe where markup is rendered. */
export function jobLead(alert: Alert): string {
  const jobs = jobsOf(alert);
  const isOne = jobs.length === 1;
  const names = list(
    alert,
    jobs.map((job) => inertName(job, isOne ? 60 : 30)),
    JOBS_IN_TITLE,
  );
  return names && `${isOne ? 'Job' : 'Jobs'} ${names}. `;
}

/** Untrusted, and one line. */
export function jobNames(alert: Alert): string {
  const jobs = jobsOf(alert);
  const names = jobs.map(({ name, project, user }) => {
    const text = [name, project && project !== name && `in ${project}`, user && `by ${user}`];
    return truncate(
      oneLine(text.filter(Boolean).join(' ')),
      Math.floor(220 / Math.min(jobs.length, JOBS_NAMED)),
    );
  });
  return list(alert, names, JOBS_NAMED);
}
