import { expect, test } from 'vitest';
import { prometheusMetrics } from '../../../shared/adapters/prometheus.ts';
import { cloudWatchMetrics } from '../../../shared/lambda/metric-lines.ts';
import { METRICS } from '../../../shared/ports/metrics.ts';

test('on CloudWatch a gauge keeps its labels apart, a counter adds up, and open_waits is left out', () => {
  const metrics = cloudWatchMetrics();
  metrics.set('pods', 3, { pool: 'runners', state: 'ready' });
  metrics.count('picks_total', { pool: 'runners', outcome: 'picked' });
  metrics.count('open_waits', {}, 0);

  const lines = metrics.drain('podvigil-dev', 0).map((line) => JSON.parse(line));

  expect(lines.map(({ _aws }) => _aws.CloudWatchMetrics[0].Dimensions)).toEqual([
    [['stack', 'pool', 'state']],
    [['stack', 'outcome']],
  ]);
});

test('Prometheus is shown only what was measured, and not what is forgotten', async () => {
  const metrics = prometheusMetrics(METRICS);
  for (const pool of ['kept', 'removed']) {
    metrics.set('leases', 2, { pool });
    metrics.observe('pick_seconds', 0.5, { pool });
  }
  metrics.count('open_waits');
  metrics.count('open_waits', {}, -1);

  await metrics.forget(({ pool }) => pool === 'removed');

  const lines = (await metrics.toPrometheus()).match(/^podvigil_.*/gm);
  expect(lines.filter((line) => line.includes('_bucket'))).toHaveLength(17);
  expect(lines.filter((line) => !line.includes('_bucket'))).toEqual([
    'podvigil_pick_seconds_sum{pool="kept"} 0.5',
    'podvigil_pick_seconds_count{pool="kept"} 1',
    'podvigil_leases{pool="kept"} 2',
    'podvigil_open_waits 0',
  ]);
});

test('on Lambda, Prometheus is shown what was measured since the last drain', async () => {
  const metrics = cloudWatchMetrics();
  metrics.set('caught_up', 1);
  metrics.drain('podvigil-dev', 0);
  metrics.set('leases', 0, { pool: 'runners' });

  expect((await metrics.toPrometheus()).match(/^podvigil_.*/gm)).toEqual([
    'podvigil_leases{pool="runners"} 0',
  ]);
});
