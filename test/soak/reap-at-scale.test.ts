import { expect, test } from 'vitest';
import { SECOND, sleep } from '../../shared/lib/time.ts';
import { status, times } from '../support/kubelet.ts';
import { BACKENDS, newWorld, withCluster } from '../support/world.ts';

const reap = { mode: 'on', failedAfter: 0 };

withCluster('a backlog', () => {
  test.each(BACKENDS)(
    "1,000 dead pods drain at the budget's rate while picks go on (%s)",
    async (backend) => {
      const { kubelet, start } = await newWorld(backend);
      await times(1000, (i) => kubelet.create(`dead-${i}`, status.failed()));
      await kubelet.create('alive', status.ready());
      const service = await start(
        { pool: { reap, logTail: 0 }, reaper: { maxPerMinute: 900 } },
        { waits: false },
      );

      await service.sees('alive', 'ready');

      const left = async () => (await kubelet.names()).length;
      for (let remaining = await left(); remaining > 1; remaining = await left()) {
        expect((await service.api('GET /v1/pools/runners/select?wait=25s')).body).toMatchObject({
          pod: { name: 'alive' },
        });
        await sleep(SECOND);
      }
      expect(await kubelet.names()).toEqual(['alive']);
      await expect.poll(async () => (await kubelet.events()).length, { interval: 1000 }).toBe(1000);

      const seconds = (await kubelet.events())
        .map(({ firstTimestamp }) => Date.parse(firstTimestamp) / 1000)
        .sort((a, b) => a - b);
      const busiestMinute = Math.max(
        ...seconds.map((from) => seconds.filter((at) => at >= from && at < from + 59).length),
      );
      expect(busiestMinute).toBeLessThanOrEqual(900);
    },
  );
});
