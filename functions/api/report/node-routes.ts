import * as z from 'zod';
import type { NodeStatus } from '../../../shared/contract.ts';
import { successesIn, WINDOW } from '../../../shared/domain/nodes/tally.ts';
import type { NodeSummary } from '../../../shared/domain/records/node.ts';
import type { PodPlacement } from '../../../shared/domain/records/pod.ts';
import { isDraining, riskOf } from '../../../shared/domain/verdict/node-risk.ts';
import { iso } from '../../../shared/lib/time.ts';
import { historiesOf } from '../../../shared/services/suspects.ts';
import { SINGLETON_ID } from '../../../shared/store/keys.ts';
import type { Reach } from '../http/inputs.ts';
import { flag, isWithin, name, token, toToken, wholeNumber } from '../http/inputs.ts';
import type { Api } from '../pools/caches.ts';
import { route } from '../routing/route.ts';

/** The pods of every pool that the caller may see, each with whether it has work. */
export async function podsInReach(api: Api, reach: Reach) {
  const pools = api.config.pools.map(async ({ name: pool }) => {
    const [pods, leases] = await Promise.all([
      api.poolCaches.pods(pool),
      api.poolCaches.of(pool).leaseCounts.read(),
    ]);
    return pods.flatMap((pod) =>
      isWithin(reach, pod) ? { ...pod, pool, isBusy: pod.work === 'running' || leases.has(pod.uid) } : [],
    );
  });
  return (await Promise.all(pools)).flat();
}

/** The nodes that a team's pods are on, and the suspects on which its work has lately died. */
async function nodesSeenBy(api: Api, reach: Reach, pods: PodPlacement[], suspects: string[]) {
  const seen = new Set(pods.map(({ node }) => node));
  const unseen = new Set<string | null>(suspects.filter((name) => !seen.has(name)));
  if (unseen.size > 0)
    for await (const { value } of api.store.endings.deaths(api.clock.now() - WINDOW).scan()) {
      if (isWithin(reach, value) && unseen.delete(value.node)) seen.add(value.node);
      if (unseen.size === 0) break;
    }
  return seen;
}

export const nodeRoutes = [
  route({
    endpoint: 'GET /v1/nodes',
    summary: 'The nodes, those in trouble first, with what has lately died and succeeded on each.',
    needs: 'read',
    input: z.strictObject({
      name: name.optional().describe('One node, with each death that counts against it.'),
      trouble: flag.optional().describe('Whether it is a suspect, or is not Ready.'),
      limit: wholeNumber(1000).default(1000),
      cursor: token(z.int().min(0)).optional(),
    }),
    response: 'Nodes',
    handle: async ({ api, input }) => {
      const { store, clock } = api;
      const { limit, cursor: from = 0 } = input;
      const [pods, suspects] = await Promise.all([podsInReach(api, input), store.suspects.get(SINGLETON_ID)]);
      const evidence = new Map(Object.entries(suspects?.nodes ?? {}));
      const seen = input.namespaces && (await nodesSeenBy(api, input, pods, [...evidence.keys()]));
      const running = new Map<string | null, number>();
      for (const { node, isBusy } of pods) if (isBusy) running.set(node, (running.get(node) ?? 0) + 1);
      const atRisk = new Set(pods.flatMap(({ node, atRisk }) => (atRisk ? node : [])));

      const all: NodeSummary[] = [];
      for await (const { value: node } of store.nodes.existing().scan()) {
        const isInTrouble = evidence.has(node.name) || node.down;
        const isWanted =
          node.name === (input.name ?? node.name) && isInTrouble === (input.trouble ?? isInTrouble);
        if (isWanted && (seen?.has(node.name) ?? true)) all.push(node);
      }
      const page = (await historiesOf(api, all))
        .map(({ name, tally }, index) => {
          const down = all[index]?.down === true;
          // The tally is of every team's pods.
          const known = seen ? undefined : tally;
          const rank = [evidence.has(name), down, known?.deaths.length, atRisk.has(name), running.get(name)];
          return { name, down, tally: known, rank: rank.map((each) => Number(each ?? 0)) };
        })
        .sort((a, b) => b.rank.map((each, at) => each - (a.rank[at] ?? 0)).find(Boolean) ?? 0)
        .slice(from, from + limit);

      const records = await store.nodes.getEach(page.map(({ name }) => name));
      const nodes = page.map(({ name, down, tally }): NodeStatus => {
        const facts = records.get(name)?.facts;
        const risk = riskOf(facts, clock.now());
        const blamed = input.name ? tally?.deaths.toSorted((a, b) => b.at - a.at) : undefined;
        return {
          name,
          ready: !down,
          draining: facts !== undefined && isDraining(facts),
          risk: risk ? { reason: risk.reason, message: risk.message } : null,
          suspect: evidence.has(name),
          evidence: (tally && evidence.get(name)) ?? null,
          running: running.get(name) ?? 0,
          deaths: tally?.deaths.length ?? null,
          successes: tally ? successesIn(tally) : null,
          blamed: blamed?.map(({ at, kind }) => ({ at: iso(at), cause: kind })),
        };
      });
      return { nodes, total: all.length, cursor: from + limit < all.length ? toToken(from + limit) : null };
    },
  }),
];
