import { expect } from 'vitest';
import { HOUR } from '../../../shared/lib/time.ts';
import { busyCluster, MARKUP, PUBLIC_URL, TOKENS } from './busy-cluster.ts';
import { checkCounts, figure, mainText, matching, panel, podsIn, textOf, visit } from './harness.ts';

async function enterToken(page, token) {
  await page.getByLabel('Token').fill(token);
  await page.keyboard.press('Enter');
}

async function changeToken(page, token) {
  await page.getByRole('button', { name: 'Forget token' }).click();
  await enterToken(page, token);
}

const follow = (page, link) => visit(page, link.replace(`${PUBLIC_URL}/#/`, ''));

/** They share one cluster and one page, and only read. */
const CHECKS = {
  async 'a refused token is tried again, and the right one is kept for the tab'(page) {
    await enterToken(page, 'wrong');
    await page.getByText('That token was refused').waitFor();
    await page.route('**/v1/status', (route) => route.fulfill({ status: 401, json: {} }), { times: 1 });
    await enterToken(page, TOKENS.PODVIGIL_TOKEN);
    await mainText(page).toContain('Overview');
    await page.reload();
    await mainText(page).toContain('Overview');
    expect(page.url() + (await page.evaluate('JSON.stringify(localStorage)'))).not.toContain(
      TOKENS.PODVIGIL_TOKEN,
    );
  },

  async 'every count is the length of the list that it opens'(page) {
    const pages = [
      '',
      '?pool=runners',
      'pools/builders',
      'incidents',
      'nodes',
      'report',
      'report?team=vision&by=cause',
    ];
    expect(await checkCounts(page, pages)).toBeGreaterThan(50);
  },

  async "the overview counts and leads with what is in trouble, by a clock that is not the browser's"(
    page,
    { crowd },
  ) {
    await visit(page, '?pool=runners');
    await figure(page, 'Pods in trouble').toBe('10 | 1 ready of 11');
    await figure(page, 'Jobs lost').toBe('4 | 1 run again');
    await podsIn(page, 'In trouble now').toSatisfy(
      (names) => `${names.slice(0, 2).sort()}` === 'over-quota,z-stuck',
    );
    expect(await panel(page, 'In trouble now').innerText()).not.toMatch(/\dh(\d+m)? ago|\dT\d\d:/);
    await visit(page, '');
    await figure(page, 'Pods in trouble').toMatch(new RegExp(`^${(crowd + 12).toLocaleString('en')} `));
  },

  async 'a pod that cannot be created is found by state, by name and in its pool'(page) {
    await visit(page, '?state=starting');
    await matching(page).toEqual(['over-quota']);
    await visit(page, '?name=over-quota');
    await matching(page).toEqual(['over-quota']);
    await visit(page, 'pools/runners');
    await podsIn(page, 'In trouble now').toContain('over-quota');
    await page.locator('.tile[aria-label*="over-quota"]').click();
    await matching(page).toEqual(['over-quota']);
  },

  async "the search takes a job's name, its URL and pod/NAME, and a cause finds gone pods"(page, { git }) {
    for (const [text, found] of [
      ['Unit-Tests', 'evicted'],
      ['pod/z-next', 'z-next'],
      [git.jobs[0].web_url, 'evicted'],
    ]) {
      await page.getByLabel('Search').fill(text);
      await matching(page).toEqual([found]);
    }
    await visit(page, '?cause=oom-killed');
    await matching(page).toSatisfy((names) => names.length === 3 && names[2] === 'hungry-b');
  },

  async 'the next real reap comes before every dry run'(page) {
    await visit(page, '');
    await podsIn(page, 'Reaper').toEqual(['z-next', expect.stringMatching(/^old-/)]);
    await textOf(page, 'Reaper').toMatch(/z-next.*due in 5\dm.*old-.*due \w+ ago\s+dry run/s);
  },

  async 'a pool says why clients wait, and who holds each drain until when'(page, { namespace, get }) {
    await visit(page, 'pools/builders');
    await mainText(page).toContain((await get('pools/builders/select')).detail);
    await textOf(page, 'Is it large enough?').toMatch(/Peak demand\s+[56] at once.*Started\s+5/s);
    await figure(page, 'Free pods').toBe('0');
    await podsIn(page, 'Held drains').toEqual(['builder-0', 'builder-1']);
    await textOf(page, 'Held drains').toMatch(/Leased by build 0\. .* by .*\d\d:\d\d at the latest/);
    await panel(page, 'Held drains').getByRole('link', { name: 'z-drained' }).first().click();
    await textOf(page, 'Drain plan').toMatch(/builder-0.*holds the drain.*builders has 1 selectable pod/s);
    await visit(page, `pods/${namespace}/builder-4`);
    await textOf(page, 'The pod').toMatch(/Takes new work\s+no, it is fully leased/);
  },

  async 'a pod opens the Job that made it, and a Job with no pod is found'(page, { namespace }) {
    await visit(page, `pods/${namespace}/nightly-a`);
    await page.getByRole('link', { name: 'Job nightly' }).click();
    await podsIn(page, 'Its pods').toEqual(['nightly-a']);
    await visit(page, `jobs/${namespace}/nightly`);
    await textOf(page, 'Its pods').toContain('It has no pods');
    await visit(page, '?name=parked');
    await panel(page, 'Matching Jobs').getByRole('link', { name: 'parked' }).click();
    await textOf(page, 'Verdict').toMatch(/parked.*queued/s);
  },

  async 'an alert opens the pods of its own incident'(page, { receiver }) {
    const { data } = receiver.events.find(
      ({ data }) => data.team === 'vision' && data.cause.kind === 'oom-killed',
    );
    await follow(page, data.link);
    await podsIn(page, 'Its pods').toEqual(['hungry-a']);
  },

  async "a CI comment opens the pod's page, which links to the new attempt"(page, { git }) {
    await follow(page, git.comments[0].body.match(/\[Details\]\((.+?)\)/)[1]);
    await textOf(page, 'Verdict').toMatch(
      /^unit-tests.*team payments.*interrupted.*The platform's\..*podvigil ran it again/s,
    );
    await textOf(page, 'Verdict').not.toContain('Run it again');
    expect(await page.getByRole('link', { name: 'The new attempt' }).getAttribute('href')).toBe(
      git.jobs[1].web_url,
    );
  },

  async 'a recovery is dated at the recovery'(_, { namespace, recoveredAt, get }) {
    const { history } = await get(`pods/${namespace}/came-back`);
    const [lost, back] = history.slice(-2);
    expect([lost.state, back.state]).toEqual(['lost', 'ready']);
    expect(Date.parse(back.at)).toBeGreaterThanOrEqual(recoveredAt);
  },

  async 'nodes in trouble come first, and a cordoned suspect needs no cordon'(page) {
    await visit(page, 'nodes');
    const names = await page.locator('.rows .lead > a').allTextContents();
    expect(names.slice(0, 3)).toEqual(['z-suspect', 'z-down', 'z-deadly']);
    await mainText(page).toContain('KernelDeadlock');
    await mainText(page).not.toContain('kubectl cordon');
  },

  async 'the report sorts, its chart follows, and a team opens its causes'(page, { namespace }) {
    const firstOf = (selector) =>
      expect.poll(() => panel(page, 'All figures').locator(selector).first().innerText());
    await visit(page, 'report');
    await firstOf('tbody th').toBe(namespace);
    await page.getByRole('link', { name: 'Share lost' }).click();
    await firstOf('tbody th').toBe('payments');
    await firstOf('.bars li').toMatch(/payments\s*100%/);
    await page.locator('tbody').getByRole('link', { name: 'vision' }).click();
    await expect
      .poll(async () => (await page.locator('tbody th').allTextContents()).sort())
      .toEqual(['exit-error', 'oom-killed']);
  },

  async "hostile text stays text, and nothing is off a phone's screen"(page, { namespace }) {
    await page.setViewportSize({ width: 360, height: 740 });
    for (const path of ['', 'report', 'pools/builders', 'deaths?team=vision', `pods/${namespace}/hostile`]) {
      await visit(page, path);
      expect(
        await page.locator('main img, main script, main a[href]:not([href^="#/"], [href^="https:"])').count(),
      ).toBe(0);
      expect(await page.locator('main').textContent()).not.toContain('\u202e');
      expect(await page.evaluate('document.documentElement.scrollWidth'), path).toBe(360);
    }
    expect(await page.locator('h1').textContent()).toBe(MARKUP);
    await textOf(page, 'Verdict').toContain("The job's own.");
    expect(await page.locator('.log mark').textContent()).toBe(`2026-03-01T10:00:00Z error: ${MARKUP}\n`);
    const [frame, mark] = [
      await page.locator('.log').boundingBox(),
      await page.locator('.log mark').boundingBox(),
    ];
    expect(mark.y + mark.height).toBeLessThan(frame.y + frame.height);
  },

  async 'a team sees its own, and a panel that a token may not see says so'(
    page,
    { namespace, guests, guestToken },
  ) {
    await changeToken(page, guestToken);
    expect(await checkCounts(page, ['', 'report'])).toBeGreaterThan(8);
    for (const path of ['reruns', 'nodes', 'incidents', 'report?by=node', '?name=e', '']) {
      await visit(page, path);
      expect(await page.locator('main').innerText()).not.toMatch(
        new RegExp(`${namespace}|z-|vision|\\bops\\b|null`),
      );
    }
    await textOf(page, 'Open incidents').toMatch(new RegExp(`1\\s+pod of namespace ${guests.namespace}`));
    await textOf(page, 'Reaper').toContain('may not see');
    await changeToken(page, TOKENS.PODVIGIL_CLIENT_TOKEN);
    await textOf(page, 'Open incidents').toContain('may not see');
  },
};

export async function checkBusyCluster(open, crowd: number) {
  const cluster = await busyCluster(crowd);
  const page = await open(cluster.url);
  await page.addInitScript(`Date.now = ((now) => () => now() + ${3 * HOUR})(Date.now)`);
  for (const [name, check] of Object.entries(CHECKS))
    await check(page, cluster).catch((error) =>
      expect.soft(error, `${name}: ${error.message}`).toBeUndefined(),
    );
}
