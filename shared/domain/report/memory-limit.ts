import { digest } from '../../lib/digest.ts';
import type { PodRecord } from '../records/pod.ts';

/** The minutes that a CronJob puts after the name of each of its Jobs. */
const SCHEDULED_AT = /-\d{8}$/;

/** The limit at which a pod's work was killed, and a key that is the same whenever that job hits that limit. */
export function limitHitBy({ verdict, facts }: PodRecord): { key: string; limit: string } | undefined {
  if (verdict?.cause?.kind !== 'oom-killed') return undefined;
  const { namespace, pool, job, owner, name, cause } = verdict;
  const pod = facts.newest?.pod;
  const limit =
    pod?.containers.find((each) => each.name === cause.container)?.memoryLimit ?? pod?.memoryLimit;
  const work = (job?.name ?? owner?.name ?? name).replace(SCHEDULED_AT, '');
  return limit
    ? { key: digest(namespace, pool, job?.project, work, cause.container, limit), limit }
    : undefined;
}
