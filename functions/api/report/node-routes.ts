import * as z from 'zod';
import type { NodeStatus } from '../../../shared/contract.ts';
import { successesIn } from '../../../shared/domain/nodes/tally.ts';
import type { NodeSummary } from '../../../shared/domain/records/node.ts';
import { riskOf } from '../../../shared/domain/verdict/node-risk.ts';
import { historiesOf } from '../../../shared/services/suspects.ts';
import { SINGLETON_ID } from '../../../shared/store/keys.ts';
import type { Reach } from '../http/inputs.ts';
import { isWithin, token, toToken, wholeNumber } from '../http/inputs.ts';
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
      isWithin(reach, pod) ? { ...pod, pool, isBusy: pod.runsJob || leases.has(pod.uid) } : [],
    );
  });
  return (await Promise.all(pools)).flat();
}

export const nodeRoutes = [
  route({
    endpoint: 'GET /v1/nodes',
    summary: 'The nodes, suspects first, with what has lately died and succeeded on each.',
    needs: 'read',
    input: z.strictObject({
      limit: wholeNumber(1000).default(1000),
      cursor: token(z.int().min(0)).optional(),
    }),
    response: 'Nodes',
    handle: async ({ api, input }) => {
      const { store, clock } = api;
      const { limit, cursor: from = 0 } = input;
      const [pods, suspects] = await Promise.all([podsInReach(api, input), store.suspects.get(SINGLETON_ID)]);
      // A caller that sees only some namespaces sees the nodes that their pods are on.
      const seen = input.namespaces && new Set(pods.map(({ node }) => node));
      const running = new Map<string | null, number>();
      for (const { node, isBusy } of pods) if (isBusy) running.set(node, (running.get(node) ?? 0) + 1);
      const evidence = new Map(Object.entries(suspects?.nodes ?? {}));
      const all: NodeSummary[] = [];
      for await (const { value } of store.nodes.existing().scan())
        if (seen?.has(value.name) ?? true) all.push(value);
      const page = all
        .sort((a, b) => Number(evidence.has(b.name)) - Number(evidence.has(a.name)))
        .slice(from, from + limit);

      const [records, histories] = await Promise.all([
        store.nodes.getEach(page.map(({ name }) => name)),
        historiesOf(api, page),
      ]);
      const nodes = histories.map(({ name, tally }, index): NodeStatus => {
        const risk = riskOf(records.get(name)?.facts, clock.now());
        const own = {
          name,
          ready: !page[index]?.down,
          risk: risk ? { reason: risk.reason, message: risk.message } : null,
          suspect: evidence.has(name),
          running: running.get(name) ?? 0,
        };
        // The counts are of every team's pods.
        return seen
          ? { ...own, evidence: null, deaths: null, successes: null }
          : {
              ...own,
              evidence: evidence.get(name) ?? null,
              deaths: tally.deaths.length,
              successes: successesIn(tally),
            };
      });
      return { nodes, cursor: from + limit < all.length ? toToken(from + limit) : null };
    },
  }),
];
