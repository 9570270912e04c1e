import * as z from 'zod';
import type { IncidentSummary } from '../../../shared/contract.ts';
import { type Common, narrow, summaryOf } from '../../../shared/domain/alerts/common.ts';
import type { MemberRecord } from '../../../shared/domain/records/alert.ts';
import { poolNamed } from '../../../shared/domain/settings/pools.ts';
import { forEachLimited } from '../../../shared/lib/concurrency.ts';
import { forbidden } from '../access/authorize.ts';
import { type Caller, CLIENT } from '../access/caller.ts';
import { causes, cursor, isInReach, limit, name, type Reach, since } from '../http/inputs.ts';
import { pageOf, sorted } from '../http/paging.ts';
import { ApiError } from '../http/problem.ts';
import type { Api } from '../pools/caches.ts';
import { route } from '../routing/route.ts';

/** An operator gets each incident whole. Anyone else gets only what its own pods say of it. */

interface Viewer extends Reach {
  mayOperate: boolean;
}

async function viewerOf(caller: Caller, { namespaces }: Reach): Promise<Viewer> {
  // That token is handed to every client, and so stands for no team.
  if (caller === CLIENT) throw forbidden(caller, 'operate', 'across the cluster');
  const mayOperate = await caller.may('operate');
  return { mayOperate, namespaces: mayOperate ? undefined : namespaces };
}

/** Spares reading the pods of most incidents: any scope but a node names its namespace. */
function mayConcern({ config }: Api, { mayOperate, namespaces }: Viewer, incident: IncidentSummary): boolean {
  const { scope, count } = incident;
  if (mayOperate) return true;
  if (count > 0)
    return scope.startsWith('node ') || scope.split(/[ /]/).some((word) => isInReach(namespaces, word));
  // A shortage counts every pod of its pool.
  const pool = poolNamed(config, incident.pool);
  return pool !== undefined && [pool.namespaces].flat().every((each) => isInReach(namespaces, each));
}

/** Its pods are counted afresh, since the log has only what the last alert said. Undefined if none is the viewer's. */
async function asSeenBy(api: Api, viewer: Viewer, logged: IncidentSummary) {
  const uids: string[] = [];
  let roots: Common | undefined;
  let peers: Common | undefined;
  const members: AsyncIterable<MemberRecord> | [] =
    logged.count > 0 ? api.store.members.children(logged.id) : [];
  for await (const member of members) {
    if (member.withdrawn || !isInReach(viewer.namespaces, member.verdict.namespace)) continue;
    uids.push(member.verdict.uid);
    if (member.verdict.cause?.peer) peers = narrow(peers, member);
    else roots = narrow(roots, member);
  }
  const own = roots ?? peers;
  if (viewer.mayOperate) return { incident: { ...logged, count: uids.length || logged.count }, uids };
  if (!own && logged.count > 0) return undefined;
  const words = own && { cause: own.cause, summary: summaryOf(own) };
  return { incident: { ...logged, ...words, sink: null, count: uids.length }, uids };
}

export const incidentRoutes = [
  route({
    endpoint: 'GET /v1/incidents',
    summary: 'Incidents that were announced, newest first.',
    needs: 'read',
    input: z.strictObject({
      status: z.enum(['open', 'resolved']).optional(),
      pool: z.string().optional(),
      node: name.optional(),
      cause: causes.optional(),
      since: since
        .optional()
        .describe('Leaves out those that were resolved before this time or duration ago.'),
      limit,
      cursor,
    }),
    response: 'Incidents',
    handle: async ({ api, input, caller }) => {
      const { status, pool, node, cause } = input;
      const viewer = await viewerOf(caller, input);
      const from = input.since?.(api.clock.now()) ?? 0;
      const keep = (incident: IncidentSummary) =>
        (!status || incident.status === status) &&
        (!pool || incident.pool === pool) &&
        (!node || incident.scope === `node ${node}`) &&
        (!cause || cause.includes(incident.cause.kind)) &&
        (!incident.resolvedAt || Date.parse(incident.resolvedAt) >= from) &&
        mayConcern(api, viewer, incident);
      const page = await pageOf([api.store.incidentLog.newestFirst()], { ...input, keep });
      const records = await api.store.incidentLog.getMany(page.ids);
      const seen: Awaited<ReturnType<typeof asSeenBy>>[] = [];
      await forEachLimited([...records.entries()], 8, async ([at, { incident }]) => {
        seen[at] = await asSeenBy(api, viewer, incident);
      });
      // Each sink has an incident of its own, and without their names those look alike.
      const distinct = new Map<string, IncidentSummary>();
      for (const { incident, uids } of seen.flatMap((each) => each ?? [])) {
        const { id, status, scope, cause } = incident;
        const key = viewer.mayOperate ? id : [status, scope, cause.kind, uids].join();
        if (!distinct.has(key)) distinct.set(key, incident);
      }
      return { incidents: [...distinct.values()], cursor: page.cursor };
    },
  }),

  route({
    endpoint: 'GET /v1/incidents/{id}',
    summary: 'An incident, with its pods as they are now.',
    needs: 'read',
    input: z.strictObject({ limit, cursor }),
    response: 'Incident',
    handle: async ({ api, input, caller, params: { id = '' } }) => {
      const viewer = await viewerOf(caller, input);
      const logged = /^[\w-]{1,64}$/.test(id) ? (await api.store.incidentLog.get(id))?.incident : undefined;
      const seen = logged && mayConcern(api, viewer, logged) && (await asSeenBy(api, viewer, logged));
      if (!seen)
        throw new ApiError('incident-not-found', 'There is no incident with that id that you may see.');
      const page = await pageOf([sorted(seen.uids.map((uid) => ({ id: uid, key: uid, value: uid })))], input);
      const [records, members] = await Promise.all([
        api.store.pods.getEach(page.ids),
        api.store.members.getMany(page.ids.map((uid) => `${id}|${uid}`)),
      ]);
      const pods = members.map(({ verdict }) => {
        const now = records.get(verdict.uid)?.verdict;
        return now?.pool ? now : verdict;
      });
      return { incident: seen.incident, pods, cursor: page.cursor };
    },
  }),
];
