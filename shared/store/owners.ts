import type { LinkRecord, OwnerRecord, OwnerSummary } from '../domain/records/owner.ts';
import { summaryOfOwner } from '../domain/records/owner.ts';
import type { PodName } from '../domain/snapshots/types.ts';
import { sortableTime } from '../ports/table.ts';
import type { IndexKeys } from './collection.ts';
import { Collection } from './collection.ts';
import type { StoreContext } from './context.ts';
import { idOf } from './keys.ts';
import { Query, summaryIn } from './query.ts';

const OWNERS = 'owners';
const jobsNamed = ({ namespace, name }: PodName) => `job#${namespace}/${name}`;

function indexKeys({ facts, dueAt, expiresAt }: OwnerRecord): IndexKeys {
  const summary = summaryOfOwner(facts);
  const job = facts.objects.Job?.snapshot;
  return {
    list: summary && { partition: OWNERS, sort: facts.id, summary },
    name: job && { partition: jobsNamed(facts), sort: `${sortableTime(job.createdAt ?? 0)}#${facts.id}` },
    dueAt,
    expiresAt,
  };
}

/** Owners, by id. */
export const ownerStore = (context: StoreContext) =>
  Object.assign(new Collection(context, { kind: 'owner', indexKeys }), {
    existing: () => new Query(context, 'list', OWNERS, summaryIn<OwnerSummary>),
    /** The UIDs of the Jobs that bear or bore a name, newest first. */
    jobsNamed: (job: PodName) => new Query(context, 'name', jobsNamed(job), idOf, { newestFirst: true }),
  });

/** The pods of each owner. They are read by key, and so never lag. */
export function linkStore(context: StoreContext) {
  const links = new Collection<LinkRecord>(context, {
    kind: 'link',
    indexKeys: ({ expiresAt }) => ({ expiresAt }),
  });
  return {
    channel: (owner: string) => links.channel(owner),
    of: (owner: string) => links.children(owner),
    put: (owner: string, link: LinkRecord) => links.update(`${owner}|${link.uid}`, () => link),
  };
}
