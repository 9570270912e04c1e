import { describe, expect, it } from 'vitest';
import type { ServiceStatus, Tile } from '../../../shared/contract.ts';
import { hasCluster } from '../../support/control-plane.ts';
import { checkBusyCluster } from './busy-checks.ts';
import {
  amend,
  CHROMIUM,
  focusedLabel,
  mainText,
  matching,
  panel,
  textOf,
  useBrowser,
  useDemo,
  visit,
} from './harness.ts';

describe.skipIf(!CHROMIUM)('the dashboard', () => {
  const open = useBrowser();
  // It plays its stories while the first test runs.
  const demo = useDemo();

  it.skipIf(!hasCluster)('agrees with itself, and puts trouble first, in a busy cluster', () =>
    checkBusyCluster(open, 52),
  );

  it("shows the demo's stories, and says what is missing", async () => {
    const page = await open(demo.url);
    for (const [path, text] of [
      ['', /worker-7.*kubectl cordon worker-7/s],
      ['reruns', /integration-tests.*interrupted.*run again.*The new attempt/s],
      ['pods/ml/pretrain-42', /node-fault.*The platform's\..*The log says\s+RuntimeError: CUDA error/s],
      ['pools/release', /fully leased.*Held drains.*Leased by sign.*The line.*1\.\s+sign/s],
      ['report', /Came back by themselves\s+1.*Share of jobs lost.*evicted.*worker-\d.*language/s],
      ['jobs/ml/sweep', /failed.*team vision.*peer-failed/s],
      ['pods/infra/tf-dns', /Reaped by podvigil/],
    ] as const) {
      await visit(page, path);
      await mainText(page).toMatch(text);
    }
    await expect.poll(() => panel(page, 'Timeline').locator('[data-state="gone"]').count()).toBe(1);

    for (const [path, text] of [
      ['pods/ci/builder-0?uid=another', 'No record of ci/builder-0'],
      ['pods/../status', 'There is no such page'],
      ['?pool=nope', 'There is no pool named nope'],
      ['?name=nope', 'No pod matches'],
      ['?state=nope', 'state: expected'],
      ['deaths?cause=volume', 'None in the last 1h'],
      ['pools/nope', 'There is no pool named nope'],
      ['jobs/ci/nope', 'lately had, a Job ci/nope'],
      ['incidents/nope', 'There is no incident'],
    ]) {
      await visit(page, path);
      await mainText(page).toContain(text);
    }

    const found = await (await fetch(`${demo.url}/v1/pods?search=eval`)).json();
    await page.route('**/v1/pods?*search=*', (route) =>
      route.fulfill({
        json: route.request().url().includes('cursor=on') ? found : { pods: [], cursor: 'on' },
      }),
    );
    await visit(page, '?name=after-an-empty-page');
    await matching(page).toEqual(['eval-0']);
  });

  it('works from the keyboard, keeps its theme, and among 5,000 tiles touches only the one that changes', async () => {
    const page = await open(`${demo.url}/#/pools/default`, { colorScheme: 'dark' });
    const background = () => page.evaluate('getComputedStyle(document.body).backgroundColor');
    const dark = await background();
    await page.emulateMedia({ colorScheme: 'light' });
    expect(await background()).not.toBe(dark);
    await page.getByRole('button', { name: 'Switch theme' }).press('Enter');

    await page.locator('.tile').first().waitFor();
    await page.locator('.legend a').last().press('Tab');
    await focusedLabel(page).toMatch(/^ci\/builder-5 · failed/);
    await page.keyboard.press('End');
    await page.keyboard.press('Tab');
    expect(await page.locator('.tile:focus').count()).toBe(0);
    await page.keyboard.press('Shift+Tab');
    await page.keyboard.press('Enter');
    await textOf(page, 'Verdict').toContain('builder-3');
    await page.keyboard.press('/');
    await page.keyboard.type('CI/builder-1');
    await matching(page).toEqual(['builder-1']);
    await page.goBack();
    await textOf(page, 'Verdict').toContain('builder-3');
    await page.goBack();
    await focusedLabel(page).toMatch(/^ci\/builder-3/);
    expect(await page.getByLabel('Search').inputValue()).toBe('');

    let tiles = Array.from(
      { length: 5000 },
      (_, i): Tile => ({
        namespace: 'ci',
        name: `r-${i}`,
        uid: `${i}`,
        node: null,
        state: 'ready',
        cause: null,
        atRisk: false,
      }),
    );
    await page.route('**/tiles*', (route) => route.fulfill({ json: { tiles, truncated: false } }));
    await page.reload();
    expect(await background()).toBe(dark);
    await page.locator('.tile').first().press('End');
    await page.evaluate(`
      window.touched = new Set();
      new MutationObserver((changes) => {
        for (const { target } of changes) touched.add(target instanceof Text ? target.parentNode : target);
      }).observe(document.querySelector('.grid'), { subtree: true, attributeFilter: ['data-state', 'aria-label', 'href'], characterData: true })`);
    tiles = tiles.slice(0, -1).with(7, { ...tiles[7], state: 'lost' });
    await focusedLabel(page).toMatch(/^ci\/r-4998/);
    expect(await page.evaluate('[...touched].map((tile) => tile.dataset.state)')).toEqual(['lost']);
  });

  it('says when it is offline, stale, held back or without rights, and does not poll while hidden', async () => {
    const page = await open(demo.url);
    await page.clock.install();
    await page.reload();
    const later = (read) => expect.poll(() => page.clock.fastForward(6000).then(read));
    const main = () => page.locator('main').innerText();
    await textOf(page, 'In trouble now').toContain('eval-0');

    await page.context().setOffline(true);
    await later(() => page.getByRole('status').innerText()).toBe('Offline');
    await later(() => panel(page, 'In trouble now').locator('.outdated').first().allInnerTexts()).toEqual([
      expect.stringContaining('eval-0'),
    ]);
    expect((await main()).match(/cannot be reached|out of date/g)).toHaveLength(1);
    await page.context().setOffline(false);
    await later(() => page.locator('.outdated, .notice').count()).toBe(0);

    await page.route('**/v1/history/deaths*', (route) =>
      route.fulfill({ status: 502, body: '<h1>Bad</h1>' }),
    );
    await later(main).toMatch(/Part of this page is out of date.*HTTP 502/);
    const brake = { pool: null, since: '2026-03-01T10:00:00Z', until: null };
    let changes: Partial<ServiceStatus> = {
      caughtUp: false,
      reaper: { paused: true, breaker: 'Half of the nodes are not Ready.', pauses: [brake] },
      alerts: { sinks: [], silences: [brake] },
    };
    await amend<ServiceStatus>(page, 'status', (status) => ({ ...status, ...changes }));
    await later(main).toMatch(/Half of the nodes.*Reaping is paused for every pool.*Alerts are silenced/s);
    expect(await page.getByRole('status').innerText()).toBe('Stale');
    changes = { namespaces: [] };
    await later(main).toContain('This token may read no pods');

    await page.evaluate('window.fetch = async () => { window.requests++; throw new Error(); }; null');
    const requestsWhile = async (hidden: boolean) => {
      await page.evaluate(
        `Object.defineProperty(document, 'hidden', { value: ${hidden}, configurable: true })`,
      );
      // Lets a frame that was already asked for be drawn.
      await page.clock.runFor(100);
      await page.evaluate('window.requests = 0');
      await page.clock.runFor(10_000);
      return page.evaluate('requests');
    };
    expect(await requestsWhile(true)).toBe(0);
    await expect.poll(() => requestsWhile(false)).toBeGreaterThan(0);
  });
});
