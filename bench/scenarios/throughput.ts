import { SECOND, sleep } from '../../shared/lib/time.ts';
import { type Result, show } from '../result.ts';
import { median, range, timed, times } from '../support/measure.ts';
import { realCluster } from '../support/real-cluster.ts';
import type { Run } from '../support/run.ts';
import { SELECT, serve } from '../support/service.ts';

const PODS = 1000;
const CONNECTIONS = 32;
const ROUNDS = 3;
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
  let oldest = 0;
  const churn = () =>
    times((REPLACED_A_SECOND * SPELL) / SECOND, Infinity, async (turn) => {
      const i = oldest++;
      await sleep((turn * SECOND) / REPLACED_A_SECOND);
      await pods.create(PODS + i);
      await pods.set(PODS + i, 'ready');
      await pods.delete(i);
    });

  await rate();
  const quiet: Spell[] = [];
  const churning: Spell[] = [];
  for (const _ of range(ROUNDS)) {
    quiet.push(await rate());
    churning.push((await Promise.all([rate(), churn()]))[0]);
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
      },
    ],
  };
}
