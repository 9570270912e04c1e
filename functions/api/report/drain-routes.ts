import * as z from 'zod';
import type { Verdict } from '../../../shared/contract.ts';
import type { Budget } from '../../../shared/domain/facts/budgets.ts';
import { projectBudget } from '../../../shared/domain/facts/budgets.ts';
import { isCaughtUp, statusIn } from '../../../shared/domain/freshness.ts';
import { effectOfDrain, workAtStake } from '../../../shared/domain/leases/drain-plan.ts';
import { isLive } from '../../../shared/domain/leases/entries.ts';
import type { LeaseRecord } from '../../../shared/domain/records/lease.ts';
import type { PodPlacement } from '../../../shared/domain/records/pod.ts';
import { poolNamed } from '../../../shared/domain/settings/pools.ts';
import { isOver } from '../../../shared/domain/verdict/outcome.ts';
import { forEachLimited } from '../../../shared/lib/concurrency.ts';
import { KubeError } from '../../../shared/lib/errors.ts';
import { earliest, isoOrNull } from '../../../shared/lib/time.ts';
import { leasesIn, withLeases } from '../../../shared/services/leases.ts';
import { isInReach, name } from '../http/inputs.ts';
import { fitting } from '../http/paging.ts';
import { ApiError } from '../http/problem.ts';
import type { Api } from '../pools/caches.ts';
import { poolOf, route } from '../routing/route.ts';
import { podsInReach } from './node-routes.ts';

const MAX_NODES = 500;
const MAX_BUDGETS = 500;
const EFFECTS = ['interrupted', 'held', 'idle'];

async function budgetsIn({ cluster }: Api, namespaces: string[]) {
  const [budgets, notKnown]: [Budget[], string[]] = [[], []];
  await forEachLimited(namespaces, 8, async (namespace) => {
    try {
      const { items } = await cluster.list({ resource: 'poddisruptionbudgets', namespace }, MAX_BUDGETS);
      budgets.push(...items.flatMap(projectBudget));
    } catch (error) {
      if (!(error instanceof KubeError)) throw error;
      notKnown.push(
        `The budgets of namespace ${namespace} cannot be read, so none is taken to hold a pod there.`,
      );
    }
  });
  return { budgets, notKnown };
}

async function liveLeasesOn(api: Api, verdicts: Verdict[]): Promise<Map<string, LeaseRecord[]>> {
  const byPod = new Map<string, LeaseRecord[]>();
  await forEachLimited(await api.store.slots.getMany(verdicts.map(({ uid }) => uid)), 8, async (slots) => {
    const live = [...(await leasesIn(api, slots)).values()].filter((lease) => isLive(lease, api.clock.now()));
    byPod.set(slots.pod.uid, live);
  });
  return byPod;
}

const whoseWork = ({ work, startedAt }: Verdict, leases: LeaseRecord[] = []) => ({
  holders: leases.map(({ holder = null }) => holder),
  since:
    isoOrNull(earliest(...leases.map(({ grantedAt }) => grantedAt))) ??
    (work === 'running' ? startedAt : null),
});

export const drainRoutes = [
  route({
    endpoint: 'GET /v1/drain-plan',
    summary: "What a drain of some nodes would do to the pools' pods. It changes nothing.",
    needs: 'read',
    input: z.strictObject({
      pool: z
        .string()
        .optional()
        .describe("Only this pool's pods. Without `node`, the drains that have begun."),
      node: z
        .string()
        .transform((text) => [...new Set(text.split(','))])
        .pipe(z.array(name).max(MAX_NODES))
        .optional()
        .describe("The nodes' names, with commas between."),
    }),
    response: 'DrainPlan',
    handle: async ({ api, input: { node: given, pool: named, namespaces } }) => {
      const { config, store, clock } = api;
      if (!given && !named)
        throw new ApiError('invalid-request', "node: expected the nodes' names, with commas between.");
      const only = named && poolOf(api, named).name;
      const [seen, status] = await Promise.all([podsInReach(api, { namespaces }), api.status.read()]);
      const all = seen.filter(({ pool }) => pool === (only || pool));
      const atRisk = [...new Set(all.flatMap(({ node, atRisk }) => (atRisk && node) || []))];
      const nodes = await store.nodes.getEach(given ?? atRisk);
      const names = given ?? atRisk.filter((each) => nodes.get(each)?.drainingSince !== undefined);
      const isDrained = ({ node }: PodPlacement) => names.includes(node ?? '');
      const there = all.filter((pod) => isDrained(pod) && !isOver(pod.state));
      const missing = names.find(
        (each) =>
          !seen.some(({ node }) => node === each) && (namespaces || !nodes.get(each)?.facts.newest?.node),
      );
      if (missing)
        throw new ApiError(
          'node-not-found',
          namespaces
            ? `None of the pods that you may see is on node ${missing}.`
            : `There is no node ${missing}.`,
        );

      const records = await store.pods.getMany(there.map(({ uid }) => uid));
      const verdicts = await withLeases(
        api,
        records.flatMap(({ verdict, facts }) =>
          verdict ? { ...verdict, work: workAtStake(verdict, facts, poolNamed(config, verdict.pool)) } : [],
        ),
      );
      const atWork = verdicts.filter(({ work }) => work === 'running');
      const [{ budgets, notKnown }, leases] = await Promise.all([
        budgetsIn(api, [...new Set(atWork.map(({ namespace }) => namespace))]),
        liveLeasesOn(api, atWork),
      ]);
      const pods = verdicts
        .map((pod) => ({
          pod,
          ...effectOfDrain(pod, budgets, poolNamed(config, pod.pool), nodes.get(pod.node ?? ''), clock.now()),
          ...whoseWork(pod, leases.get(pod.uid)),
        }))
        .sort((a, b) => EFFECTS.indexOf(a.effect) - EFFECTS.indexOf(b.effect));

      const pools = [...new Set(there.map(({ pool }) => pool))].map((pool) => {
        const selectable = all.filter((pod) => pod.pool === pool && pod.selectable);
        return {
          name: pool,
          selectable: selectable.length,
          selectableAfter: selectable.filter((pod) => !isDrained(pod)).length,
        };
      });
      const listed = fitting(pods);
      if (listed.length < pods.length)
        notKnown.push(`Only ${listed.length} of ${pods.length} pods fit in one answer.`);
      if (namespaces) notKnown.push('It covers only the namespaces that you may read.');
      const inReach = statusIn(status, (namespace) => isInReach(namespaces, namespace));
      const stale = !isCaughtUp(inReach, clock.now()) || undefined;
      if (stale) notKnown.push('podvigil has not caught up with the cluster.');
      return { pods: listed, pools, notKnown, stale };
    },
  }),
];
