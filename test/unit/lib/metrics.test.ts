import { expect, test } from 'vitest';
import { Metrics } from '../../../shared/ports/metrics.ts';

test('on CloudWatch a gauge keeps its labels apart, a counter adds up, and open_waits is left out', () => {
  const metrics = new Metrics();
  metrics.set('pods', 3, { pool: 'runners', state: 'ready' });
  metrics.count('picks_total', { pool: 'runners', outcome: 'picked' });
  metrics.count('open_waits', {}, 0);

  const lines = metrics.drainToCloudWatch('podvigil-dev', 0).map((line) => JSON.parse(line));

  expect(lines.map(({ _aws }) => _aws.CloudWatchMetrics[0].Dimensions)).toEqual([
    [['stack', 'pool', 'state']],
    [['stack', 'outcome']],
  ]);
});
