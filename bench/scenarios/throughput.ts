import { SECOND, sleep } from '../../shared/lib/time.ts';
import { type Result, show } from '../result.ts';
import { median, range, timed, times } from '../support/measure.ts';
import { realCluster } from '../support/real-cluster.ts';
import type { Run } from '../support/run.ts';
import { SELECT, serve } from '../support/service.ts';

const PODS = 1000;
const CONNECTIONS = 32;
const ROUNDS = 5;
const SPELL = 2 * SECOND;
const REPLACED_A_SECOND = 50;

interface Spell {
  rate: number;
  cores: number;
}

const rateOf = (spells: Spell[]) => median(spells.map(({ rate }) => rate));
const cpuOf = (spells: Spell[]) =>
  `${show(median(spells.map(({ rate, cores }) => (cores * 1e6) / rate)))} µs of CPU each, on ${show(median(spells.map(({ cores }) => cores)))} of a core`;

/** Picks with `confirm=false`, in quiet spells and in spells when pods are being replaced, by turns. */
export async function throughput(run: Run): Promise<Result> {
  const cluster = await realCluster(run);
  const pods = await cluster.namespace('ci');
  await pods.fill(PODS, 'ready');
  const service = await serve(run, { kubeconfig: cluster.kubeconfig, namespace: 'ci' });
  await service.has(PODS, 'ready');

  let answered = 0;
  async function rate(): Promise<Spell> {
    const [before, cpuBefore, endsAt] = [answered, service.cpuMs(), performance.now() + SPELL];
    const ms = await timed(() =>
      times(CONNECTIONS, CONNECTIONS, async () => {
        while (performance.now() < endsAt)
          await service.send('GET', `${SELECT}?confirm=false&key=${answered++}`);
      }),
    );
    return { rate: ((answered - before) * SECOND) / ms, cores: (service.cpuMs() - cpuBefore) / ms };
  }
  function churnOf(namespace: typeof pods) {
    let oldest = 0;
    return () =>
      times((REPLACED_A_SECOND * SPELL) / SECOND, Infinity, async (turn) => {
        const i = oldest++;
        await sleep((turn * SECOND) / REPLACED_A_SECOND);
        await namespace.create(PODS + i);
        await namespace.set(PODS + i, 'ready');
        await namespace.delete(i);
      });
  }
  // The same churn where podvigil does not watch shows what the API server alone takes from the shared cores.
  const unwatched = await cluster.namespace('unwatched');
  await unwatched.fill((ROUNDS * REPLACED_A_SECOND * SPELL) / SECOND, 'ready');
  const [churn, churnElsewhere] = [churnOf(pods), churnOf(unwatched)];

  await rate();
  const elsewhere: Spell[] = [];
  const quiet: Spell[] = [];
  const churning: Spell[] = [];
  for (const _ of range(ROUNDS)) {
    quiet.push(await rate());
    churning.push((await Promise.all([rate(), churn()]))[0]);
    elsewhere.push((await Promise.all([rate(), churnElsewhere()]))[0]);
  }
  return {
    figures: [
      {
        what: 'Unconfirmed picks, 1,000 pods',
        value: rateOf(quiet),
        unit: 'a second',
        target: { atLeast: 3000 },
        detail: cpuOf(quiet),
      },
      {
        what: 'Unconfirmed picks while the pool churns',
        value: rateOf(churning),
        unit: 'a second',
        target: { atLeast: 1500 },
        detail: cpuOf(churning),
      },
      {
        what: 'Picks under churn: against the quiet rate',
        value: rateOf(churning) / rateOf(quiet),
        unit: '×',
        target: { atLeast: 0.6 },
        detail: `${show(rateOf(churning) / rateOf(elsewhere))}× the rate beside the same churn in a namespace that is not watched`,
      },
    ],
  };
}
