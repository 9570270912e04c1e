import { expect, test } from 'vitest';
import { iso } from '../../shared/lib/time.ts';
import { status, times } from '../support/kubelet.ts';
import { newWorld, withCluster } from '../support/world.ts';

withCluster("a group's wait", () => {
  test('counts a member that went before 20,000 other pods did', async () => {
    const { kubelet, start, clock } = await newWorld();
    const { api, sees, deps } = await start();
    const createdAfter = iso(clock.now() - 60_000);
    const { metadata } = await kubelet.create('member', status.succeeded(), {
      metadata: { labels: { gang: 'a' } },
    });
    await sees('member', 'succeeded');
    await kubelet.delete('member');
    await sees('member', 'gone');
    const record = await deps.store.pods.get(metadata.uid);
    const since = iso(Date.parse(record.verdict.since) + 1000);
    await times(
      20_001,
      (i) =>
        deps.store.pods.update(`other-${i}`, () => ({
          ...record,
          verdict: { ...record.verdict, uid: `other-${i}`, name: `other-${i}`, labels: {}, since },
        })),
      500,
    );

    const query = `for=succeeded&selector=gang=a&count=1&timeout=0&createdAfter=${createdAfter}`;
    const { body } = await api(`GET /v1/pools/runners/wait?${query}`);
    expect(body).toMatchObject({ outcome: 'met', pods: [{ name: 'member' }] });
  });
});
