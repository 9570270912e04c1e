import { expect } from 'vitest';
import { buildDashboard } from '../../../scripts/dashboard.mjs';
import { status, times } from '../../support/kubelet.ts';
import { newWorld } from '../../support/world.ts';
import { figuresOf, mainText, matching, panel, podsIn, textOf } from './harness.ts';

/** Buries a few deaths under completions, half of which are then deleted, and checks each figure against the API. */
export async function checkBusyCluster(open, completions) {
  const world = await newWorld();
  const { kubelet, clock } = world;
  const service = await world.start({ pool: { reap: { failedAfter: '0' } } }, { assets: buildDashboard });
  const get = async (path) => (await service.api(`GET /v1/${path}`)).body;
  const half = completions / 2;

  const flaky = await kubelet.addNode();
  await kubelet.create('came-back', status.ready(), { node: flaky });
  await kubelet.create('idle', status.ready(), { spec: { restartPolicy: 'Always' } });
  await kubelet.create('train-0', status.failed({ since: 30_000 }));
  // They sort after every completion.
  await kubelet.create('z-crashed', status.failed({ since: 20_000 }));
  await kubelet.create('z-hungry', status.failed({ code: 137, reason: 'OOMKilled', since: 10_000 }));
  await service.counts({ ready: 2, failed: 3 });
  await kubelet.setNodeReady(flaky, 'Unknown', 600_000);
  await service.sees('came-back', 'lost');
  await kubelet.setNodeReady(flaky, 'True');
  await service.sees('came-back', 'ready');
  await Promise.all([kubelet.delete('idle'), kubelet.delete('train-0')]);
  await service.counts({ gone: 2 });
  await times(completions, async (i) => {
    await kubelet.create(`done-${i}`, status.succeeded());
    if (i < half) await kubelet.delete(`done-${i}`);
  });
  await service.sees(`done-${completions - 1}`, 'succeeded');
  await service.counts({ succeeded: half, starting: 0, terminating: 0, gone: Math.min(1000, half + 2) });

  const page = await open(service.url);
  const { deaths } = await get('deaths?since=1h');
  expect(deaths.map(({ pod }) => pod.name)).toEqual(['z-hungry', 'z-crashed', 'train-0']);
  await podsIn(page, 'Recent deaths').toEqual(deaths.map(({ pod }) => pod.name));
  await expect
    .poll(() => figuresOf(page))
    .toEqual({
      'Pods ready': `1 | of ${(half + 3).toLocaleString('en')}`,
      'In trouble': '2 | failed',
      'Deaths in 1h': `${deaths.length} | led by exit-error`,
      'Nodes ready': '2 | of 2 in the cluster',
    });
  const [{ counts, goneTruncated }] = (await get('pools')).pools;
  const gone = `${counts.gone.toLocaleString('en')}${goneTruncated ? '+' : ''}`;
  await textOf(page, 'Pool runners').toContain(`${gone}\ngone in 1h`);
  await podsIn(page, 'In trouble now').toEqual(['z-crashed', 'z-hungry']);
  await podsIn(page, 'Reaper').toEqual(['z-crashed', 'z-hungry']);
  const first = await get('reaper/plan?decision=would-reap&limit=1');
  const second = await get(`reaper/plan?decision=would-reap&limit=1&cursor=${first.cursor}`);
  expect([...first.plan, ...second.plan].map(({ pod }) => pod.name)).toEqual(['z-crashed', 'z-hungry']);
  expect(await page.locator('main').innerText()).not.toMatch(/\dT\d\d:/);

  await page.getByLabel('Cause', { exact: true }).selectOption('oom-killed');
  await expect
    .poll(() => figuresOf(page))
    .toEqual({ 'In trouble': '1 | failed', 'Deaths in 1h': '1 | all oom-killed' });
  for (const name of ['Matching pods', 'Recent deaths', 'Reaper'])
    await podsIn(page, name).toEqual(['z-hungry']);

  await page.goto(`${service.url}/#/?name=${kubelet.namespace}/train`);
  await matching(page).toEqual(['train-0']);
  await mainText(page).not.toContain('No pod matches');

  await page.goto(`${service.url}/#/?state=succeeded`);
  await matching(page).toHaveLength(50);
  await panel(page, 'Matching pods').getByRole('button', { name: 'Show more' }).click();
  await matching(page).toEqual((await get('pods?state=succeeded&limit=100')).pods.map(({ name }) => name));

  await page.goto(`${service.url}/#/report?by=cause`);
  const { rows } = await get('report?by=cause');
  expect(rows.map(({ key, deaths }) => [key, deaths])).toEqual([
    ['exit-error', 2],
    ['oom-killed', 1],
    ['completed', 0],
  ]);
  await expect
    .poll(async () =>
      (await page.locator('tbody tr').allInnerTexts()).map((row) => row.split('\t').slice(0, 4)),
    )
    .toEqual(
      rows.map(({ key, finished, deaths, retryable }) => [
        key,
        finished.toLocaleString('en'),
        `${deaths}`,
        `${retryable}`,
      ]),
    );

  clock.advance(20 * 60_000);
  await page.goto(`${service.url}/#/?state=gone&since=15m`);
  await textOf(page, 'Matching pods').toContain('No pod matches');
  await page.getByLabel('State', { exact: true }).selectOption('');
  await textOf(page, 'Recent deaths').toContain('Nothing has died');
  await textOf(page, 'Pool runners').not.toContain('gone');
}
