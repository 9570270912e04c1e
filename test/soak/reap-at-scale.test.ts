import { expect, test } from 'vitest';
import { status, times } from '../support/kubelet.ts';
import { onBothBackends } from '../support/world.ts';

const reap = { mode: 'on', failedAfter: 0 };

onBothBackends('a backlog', (newWorld) => {
  test("1,000 dead pods drain at the budget's rate while picks go on", { timeout: 400_000 }, async () => {
    const { kubelet, start } = await newWorld();
    await times(1000, (i) => kubelet.create(`dead-${i}`, status.failed()));
    await kubelet.create('alive', status.ready());
    const service = await start(
      { pool: { reap, logTail: 0 }, reaper: { maxPerMinute: 900 } },
      { waits: false },
    );

    const left = async () => {
      expect((await service.api('GET /v1/pools/runners/select?wait=25s')).body.pod?.name ?? 'alive').toBe(
        'alive',
      );
      return (await kubelet.names()).length;
    };
    await expect.poll(left, { timeout: 300_000, interval: 2000 }).toBe(1);
    await expect.poll(async () => (await kubelet.events()).length, { interval: 1000 }).toBe(1000);
    expect((await service.api('GET /metrics')).body).toMatch(
      /picks_total\{pool="runners",outcome="picked"\} \d\d?/,
    );
    const seconds = (await kubelet.events())
      .map(({ firstTimestamp }) => Date.parse(firstTimestamp) / 1000)
      .sort((a, b) => a - b);
    const busiestMinute = Math.max(
      ...seconds.map((from) => seconds.filter((at) => at >= from && at < from + 59).length),
    );
    expect(busiestMinute).toBeLessThanOrEqual(900);
  });
});
