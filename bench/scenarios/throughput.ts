import { SECOND, sleep } from '../../shared/lib/time.ts';
import { type Result, ratio, show } from '../result.ts';
import { range, shuffled, sum, timed, times } from '../support/measure.ts';
import { realCluster } from '../support/real-cluster.ts';
import type { Run } from '../support/run.ts';
import { bare, SELECT, type Server, serve } from '../support/service.ts';

const PODS = 1000;
const CONNECTIONS = 32;
const ROUNDS = 12;
const SPELL = 1.5 * SECOND;
const REPLACED_A_SECOND = 50;
const REPLACED = (REPLACED_A_SECOND * SPELL) / SECOND;

/** Picks with `confirm=false`, in quiet spells and in spells when pods are being replaced, by turns. */
export async function throughput(run: Run): Promise<Result> {
  const cluster = await realCluster(run);
  const pods = await cluster.namespace('ci');
  await pods.fill(PODS, 'ready');
  async function build(entry?: string) {
    const service = await serve(run, { kubeconfig: cluster.kubeconfig, namespace: 'ci', entry });
    await service.has(PODS, 'ready');
    return service;
  }
  const [service, floor] = [await build(), await bare(run, cluster.kubeconfig, 'ci')];
  const others = run.against ? [await build(run.against)] : [];

  let answered = 0;
  async function rateOf(server: Server, churn = async () => {}): Promise<number> {
    const [before, endsAt] = [answered, performance.now() + SPELL];
    const ask = async () => {
      while (performance.now() < endsAt)
        await server.send('GET', `${SELECT}?confirm=false&key=${answered++}`);
    };
    const [ms] = await Promise.all([timed(() => times(CONNECTIONS, CONNECTIONS, ask)), churn()]);
    return ((answered - before) * SECOND) / ms;
  }

  function churnOf(namespace: typeof pods) {
    let oldest = 0;
    return () =>
      times(REPLACED, Infinity, async (turn) => {
        const i = oldest++;
        await sleep((turn * SECOND) / REPLACED_A_SECOND);
        await namespace.create(PODS + i);
        await namespace.set(PODS + i, 'ready');
        await namespace.delete(i);
      });
  }
  // The same churn where podvigil does not watch shows what the API server alone takes from the shared cores.
  const unwatched = await cluster.namespace('unwatched');
  await unwatched.fill(ROUNDS * REPLACED, 'ready');
  const [churn, churnElsewhere] = [churnOf(pods), churnOf(unwatched)];

  for (const server of [service, floor, ...others]) await rateOf(server);

  const turns = [
    () => rateOf(service),
    () => rateOf(service, churn),
    () => rateOf(service, churnElsewhere),
    ...[floor, ...others].map((server) => () => rateOf(server)),
  ].map((rate) => ({ rate, samples: [] as number[] }));
  // The API server collects its garbage every few seconds, which slows one spell in several. So all count, in any order.
  for (const _ of range(ROUNDS)) for (const { rate, samples } of shuffled(turns)) samples.push(await rate());
  const [quiet = 0, churning = 0, elsewhere = 0, least = 0, ...rest] = turns.map(
    ({ samples }) => sum(samples) / ROUNDS,
  );

  const beside = `${show(elsewhere)} a second beside the same churn in a namespace that is not watched`;
  return {
    figures: [
      ratio(
        'Unconfirmed picks: against a bare server that gives a fixed answer',
        [quiet, least],
        'a second',
        { atLeast: 0.5 },
      ),
      ratio(
        'Picks under churn: against the quiet rate',
        [churning, quiet],
        'a second',
        { atLeast: 0.6 },
        beside,
      ),
    ],
    against: rest.map((other) =>
      ratio('Unconfirmed picks: against the other build', [quiet, other], 'a second', { atLeast: 1 }),
    ),
  };
}
