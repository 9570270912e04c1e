import { describe, expect, it } from 'vitest';
import type { IncidentSummary, PodDetail, ServiceStatus, Tile } from '../../../shared/contract.ts';
import {
  amend,
  CHROMIUM,
  figuresOf,
  focusedLabel,
  hashOf,
  mainText,
  matching,
  panel,
  podsIn,
  recordedTiles,
  textOf,
  tileNames,
  useBrowser,
  useDemo,
} from './harness.ts';
import { largePool, MARKUP, smallPool } from './recordings.ts';

const EVERY_POD = ['hostile', 'hungry', 'web-a', 'web-b', 'web-c'];

describe.skipIf(!CHROMIUM)('the dashboard', () => {
  const open = useBrowser();

  describe('of a small pool', () => {
    const demo = useDemo({ recording: smallPool() });

    it('shows pods, deaths, the plan and freshness', async () => {
      const page = await open(demo.url);

      await tileNames(page).toEqual(EVERY_POD);
      await expect
        .poll(() => recordedTiles(page).locator('.glyph').allTextContents())
        .toEqual(['✕', '✕', '●', '●', '●']);
      await expect.poll(() => page.getByRole('status').innerText()).toBe('Live');
      await expect
        .poll(() => page.locator('rect[data-cause="oom-killed"]').textContent())
        .toMatch(/1 oom-killed/);
      await textOf(page, 'Recent deaths').toMatch(/ci\/hungry\s+oom-killed/);
      await textOf(page, 'In trouble now').toMatch(/ci\/hungry\s+oom-killed.*ran out of memory/s);
    });

    it('filters by state, cause, name and pool, and keeps the filters in the URL', async () => {
      const page = await open(demo.url);

      await panel(page, 'Deaths by cause').getByRole('link', { name: 'oom-killed' }).click();
      await podsIn(page, 'Recent deaths').toEqual(['hungry']);
      await page.getByLabel('State', { exact: true }).selectOption('failed');
      await matching(page).toEqual(['hungry']);
      await page.getByLabel('Pool', { exact: true }).selectOption('default');
      await hashOf(page).toBe('#/?cause=oom-killed&state=failed&pool=default');

      await panel(page, 'Matching pods').getByRole('link', { name: 'ci/hungry' }).click();
      await textOf(page, 'Verdict').toContain('hungry');
      await page.reload();
      await page.getByRole('link', { name: 'Overview' }).click();
      await matching(page).toEqual(['hungry']);
      expect(await page.getByLabel('Cause', { exact: true }).inputValue()).toBe('oom-killed');

      await page.getByRole('link', { name: 'Clear filters' }).click();
      await tileNames(page).toEqual(EVERY_POD);
      await page.keyboard.press('/');
      await page.keyboard.type('CI/web-b');
      await matching(page).toEqual(['web-b']);

      await page.goBack();
      await tileNames(page).toEqual(EVERY_POD);
      expect(await page.getByLabel('Name').inputValue()).toBe('');

      await page.goto(`${demo.url}/#/?state=gone`);
      await matching(page).toEqual(['removed']);
    });

    it("opens a pod from an alert's link", async () => {
      const page = await open(`${demo.url}/#/pods/ci/hungry?uid=uid-hungry`);
      await textOf(page, 'Timeline').toContain('failed');
      const pod = (await (await fetch(`${demo.url}/v1/pods/ci/hungry`)).json()) as PodDetail;

      await textOf(page, 'Verdict').toContain(pod.summary);
      await textOf(page, 'Verdict').toContain(pod.hint);
      await textOf(page, 'Details').toMatch(/Exit code\s+137/);
      expect(await page.title()).toBe('hungry · podvigil');
    });

    it('says what is missing', async () => {
      const page = await open(demo.url);
      for (const [hash, text] of [
        ['/pods/ci/hungry?uid=another', 'No record of ci/hungry'],
        ['/pods/../status', 'There is no such page'],
        ['/pods/ci/never-was', 'No record of ci/never-was'],
        ['/?pool=nope', 'There is no pool named nope'],
        ['/?name=nope', 'No pod matches'],
        ['/?cause=volume', 'No death matches'],
        ['/pools/nope', 'There is no pool named nope'],
        ['/jobs/ci/nope', 'lately had, a Job ci/nope'],
      ]) {
        await page.goto(`${demo.url}/#${hash}`);
        await mainText(page).toContain(text);
      }
      await amend(page, 'pools/default/tiles*', () => ({ tiles: [], truncated: false }));
      await page.goto(`${demo.url}/#/`);
      await textOf(page, 'Pool default').toContain('No pod matches -A');
    });

    it('follows the cursor of an empty page', async () => {
      const page = await open(demo.url);
      const found = await (await fetch(`${demo.url}/v1/pods?search=hungry`)).json();
      await page.route('**/v1/pods?*search=*', (route) =>
        route.fulfill({
          json: route.request().url().includes('cursor=on') ? found : { pods: [], cursor: 'on' },
        }),
      );

      await page.getByLabel('Name').fill('hungry');
      await matching(page).toEqual(['hungry']);
    });

    it('keeps hostile text as text, even on a narrow screen', async () => {
      const page = await open(demo.url, { viewport: { width: 360, height: 740 } });
      await amend<PodDetail>(page, 'pods/ci/hostile*', (pod) => ({
        ...pod,
        job: { name: MARKUP, url: 'javascript:alert(3)', project: null, user: null },
        logTail: `\u001b[31m${MARKUP}\u202e\nend`,
        logLine: `${MARKUP}\u202e`,
      }));
      const expectHarmless = async () => {
        expect(await page.locator('main img, main script, main a:not([href^="#/"])').count()).toBe(0);
        expect(await page.locator('main').textContent()).not.toContain('\u202e');
        expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
      };

      await textOf(page, 'Recent deaths').toContain('<img src=x');
      await expectHarmless();
      await page.locator('.tile', { hasText: 'hostile' }).click();
      await textOf(page, 'Details').toContain(`note=${MARKUP}`);
      expect(await page.locator('.log').textContent()).toBe(`${MARKUP}\nend`);
      await textOf(page, 'Saved log').toContain(`Log says: ${MARKUP}`);
      await textOf(page, 'Details').toMatch(/Work\s*failed/);
      await expectHarmless();
    });

    it('works from the keyboard, and keeps the focus as pods come and go', async () => {
      const page = await open(demo.url);
      await tileNames(page).toEqual(EVERY_POD);

      await panel(page, 'Pool default').locator('.legend a').last().focus();
      await page.keyboard.press('Tab');
      await focusedLabel(page).toMatch(/^ci\/hostile: failed, exit-error/);
      await page.keyboard.press('ArrowRight');
      await page.keyboard.press('Tab');
      expect(await page.locator('.tile:focus').count()).toBe(0);
      await page.keyboard.press('Shift+Tab');
      await focusedLabel(page).toMatch(/^ci\/hungry/);

      await page.keyboard.press('Enter');
      await textOf(page, 'Verdict').toContain('hungry');
      await page.goBack();
      await focusedLabel(page).toMatch(/^ci\/hungry/);

      // The same pod is linked from several panels.
      await panel(page, 'Recent deaths').getByRole('link', { name: 'ci/hungry' }).press('Enter');
      await textOf(page, 'Verdict').toContain('hungry');
      await page.goBack();
      await expect
        .poll(() => panel(page, 'Recent deaths').locator(':focus').allInnerTexts())
        .toEqual(['ci/hungry']);
      await page.locator('.tile', { hasText: 'hungry' }).focus();

      await amend<{ tiles: Tile[] }>(page, 'pools/default/tiles*', (answer) => ({
        ...answer,
        tiles: answer.tiles.filter(({ name }) => name !== 'hungry'),
      }));
      await focusedLabel(page).toMatch(/^ci\/web-a/);
    });

    it('marks old data while the service is away, and recovers', async () => {
      const page = await open(demo.url);
      await tileNames(page).toEqual(EVERY_POD);

      await page.context().setOffline(true);
      await expect.poll(() => page.getByRole('status').innerText()).toBe('Offline');
      await panel(page, 'Pool default').locator('.outdated').waitFor();
      expect((await page.locator('body').innerText()).match(/cannot be reached|out of date/g)).toHaveLength(
        1,
      );
      await tileNames(page).toEqual(EVERY_POD);

      await page.context().setOffline(false);
      await expect.poll(() => page.getByRole('status').innerText()).toBe('Live');
      await expect.poll(() => page.locator('.outdated, .notice').count()).toBe(0);
    });

    it('shows a stale table, the brakes, incidents, and one failing route on its own', async () => {
      const page = await open(demo.url);
      const brake = { pool: null, since: '2026-03-01T10:00:00Z', until: null };
      const incident: IncidentSummary = {
        id: 'one',
        sink: 'ops',
        pool: 'default',
        scope: 'node worker-1',
        cause: { kind: 'oom-killed', by: null, reason: null, message: null, container: null, exitCode: 137 },
        summary: 'Out of memory.',
        count: 3,
        status: 'open',
        openedAt: brake.since,
        resolvedAt: null,
      };
      await amend<ServiceStatus>(page, 'status', (status) => ({
        ...status,
        caughtUp: false,
        observedAt: brake.since,
        reaper: { paused: true, breaker: 'Half of the nodes are not Ready.', pauses: [brake] },
        alerts: { sinks: [{ name: 'ops', type: 'slack' }], silences: [brake] },
      }));
      const podless = ["podvigil's reaper", 'pool default', 'node worker-2'].map((scope) => ({
        ...incident,
        id: scope,
        scope,
        count: 0,
        pool: scope.startsWith('pool') ? 'default' : null,
        cause: { ...incident.cause, kind: 'unknown' },
      }));
      await amend(page, 'incidents*status=open*', () => ({
        incidents: [incident, ...podless],
        cursor: null,
      }));
      await page.reload();

      await expect.poll(() => page.getByRole('status').innerText()).toBe('Stale');
      await mainText(page).toMatch(
        /Half of the nodes.*Reaping is paused for every pool.*Alerts are silenced/s,
      );
      await textOf(page, 'Incidents').toMatch(
        /Out of memory.*podvigil's reaper.*pool default.*node worker-2/s,
      );
      await textOf(page, 'Incidents').not.toMatch(/0 pods|unknown/);
      await page.route('**/v1/history/deaths*', (route) =>
        route.fulfill({ status: 502, body: '<h1>Bad</h1>' }),
      );
      await page.getByRole('link', { name: '3 pods of node worker-1' }).click();
      await hashOf(page).toBe('#/?pool=default&cause=oom-killed');
      await matching(page).toEqual(['hungry']);
      await mainText(page).toMatch(/Part of this page is out of date.*HTTP 502/);
    });

    it('does not poll while it is hidden', async () => {
      const page = await open(demo.url);
      await page.clock.install();
      await page.reload();
      await tileNames(page).toEqual(EVERY_POD);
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
      expect(await requestsWhile(false)).toBeGreaterThan(0);
    });

    it("follows the system's theme until another is chosen", async () => {
      const page = await open(demo.url, { colorScheme: 'dark' });
      const background = () => page.evaluate('getComputedStyle(document.body).backgroundColor');
      const dark = await background();
      await page.emulateMedia({ colorScheme: 'light' });
      expect(await background()).not.toBe(dark);

      await page.getByRole('button', { name: 'Switch theme' }).click();
      await page.reload();
      expect(await background()).toBe(dark);
    });
  });

  describe('behind a token', () => {
    const env = {
      PODVIGIL_TOKEN: 'the-full-token-0123456789',
      PODVIGIL_CLIENT_TOKEN: 'the-client-token-0123456789',
    };
    const demo = useDemo({ recording: smallPool(), env });

    it('asks for it, refuses a wrong one, and keeps the right one for the tab', async () => {
      const page = await open(`${demo.url}/#/?state=failed`);
      const enter = async (token: string) => {
        await page.getByLabel('Token').fill(token);
        await page.keyboard.press('Enter');
      };

      await enter('wrong');
      await page.getByText('That token was refused').waitFor();
      await enter(env.PODVIGIL_TOKEN);
      await matching(page).toEqual(['hostile', 'hungry']);
      await page.goto(`${demo.url}/#/pools/default`);
      await page.reload();
      await textOf(page, 'Reaper').toContain('ci/hungry');
      expect(page.url() + (await page.evaluate('JSON.stringify(localStorage)'))).not.toContain(
        env.PODVIGIL_TOKEN,
      );

      await page.getByRole('button', { name: 'Forget token' }).click();
      await enter(env.PODVIGIL_CLIENT_TOKEN);
      await tileNames(page).toEqual(EVERY_POD);
      expect(await panel(page, 'Reaper').count()).toBe(0);
    });
  });

  describe('of the built-in demo', () => {
    const demo = useDemo({});

    it('has something on every page', async () => {
      const page = await open(demo.url);
      await textOf(page, 'Suspect nodes').toContain('worker-7');
      await expect
        .poll(() => figuresOf(page))
        .toMatchObject({ 'Nodes ready': expect.stringContaining('of 7') });
      for (const [hash, text] of [
        ['/pools/release', /sign .*\son\s.*Queue.*1\.\s+sign.*Held drains.*worker-6 is cordoned/s],
        ['/report', /Finished.*language.*vision.*speech/s],
        ['/jobs/ml/sweep', /Job failed.*team vision.*peer-failed/s],
      ] as const) {
        await page.goto(`${demo.url}/#${hash}`);
        await mainText(page).toMatch(text);
      }
    });
  });

  describe('of 5,000 pods', () => {
    const demo = useDemo({ recording: largePool(5000) });

    it('shows them all with the dead ones first, and touches only the tile that changes', async () => {
      const page = await open(demo.url, { viewport: { width: 390, height: 800 } });
      await expect.poll(() => recordedTiles(page).count(), { interval: 500 }).toBe(5000);
      await expect.poll(() => page.locator('.tile:nth-child(-n + 5)[data-state="failed"]').count()).toBe(5);

      await page.locator('.tile').first().focus();
      const before = await page.locator(':focus').boundingBox();
      await page.keyboard.press('ArrowDown');
      const after = await page.locator(':focus').boundingBox();
      expect(after?.x).toBe(before?.x);
      expect(after?.y).toBeGreaterThan(before?.y ?? Infinity);
      await page.keyboard.press('End');
      await focusedLabel(page).toMatch(/^demo\/ready-2: ready/);

      await page.evaluate(`
        window.touched = new Set();
        new MutationObserver((changes) => {
          for (const { target } of changes) touched.add(target instanceof Text ? target.parentNode : target);
        }).observe(document.querySelector('.grid'), { subtree: true, childList: true, attributes: true, characterData: true })`);
      await amend<{ tiles: Tile[] }>(page, 'pools/default/tiles*', (answer) => ({
        ...answer,
        tiles: answer.tiles.map((tile, index) => (index === 7 ? { ...tile, state: 'lost' } : tile)),
      }));
      await page.locator('.tile[data-state="lost"]').waitFor();
      expect(await page.evaluate('touched.size')).toBe(1);
      await focusedLabel(page).toMatch(/^demo\/ready-2/);

      await page.getByLabel('Name').fill('999');
      await matching(page).toEqual([0, 1, 2, 3, 4].map((thousand) => `runner-${thousand}999`));
    });
  });
});
