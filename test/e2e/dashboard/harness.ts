import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { type Browser, type BrowserContextOptions, chromium, type Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { ROOT, tool } from '../../support/tools.ts';

/** The built product, and a real Chromium to look at it. */

export const CHROMIUM: string | undefined = tool('chromium');

/** Runs `podvigil demo` for the enclosing suite. */
export function useDemo(): { url: string } {
  const demo = { url: '' };
  beforeAll(async () => {
    const args = [join(ROOT, 'dist/podvigil.js'), 'demo', '--speed', '10', '--port', '0'];
    const child = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'ignore'] });
    const exited = once(child, 'exit');
    const [line] = await Promise.race([once(createInterface(child.stdout), 'line'), exited]);
    expect(line).toMatch(/^listening on /);
    demo.url = line.split(' ').at(-1);
    return () => child.kill() && exited;
  });
  return demo;
}

/** Every page that it opens fails its test on an exception, a CSP violation or a request to another origin. */
export function useBrowser(): (url: string, options?: BrowserContextOptions) => Promise<Page> {
  let browser: Browser;
  beforeAll(async () => {
    browser = await chromium.launch({
      executablePath: CHROMIUM,
      args: [
        '--disable-gpu',
        '--disable-quic',
        '--no-first-run',
        '--disable-background-networking',
        '--disable-component-update',
        '--disable-sync',
      ],
    });
  });
  afterAll(() => browser.close());

  return async (url, options) => {
    const page = await browser.newPage(options);
    const offences: string[] = [];
    page.setDefaultTimeout(60_000);
    page.on('pageerror', (error) => offences.push(error.message));
    page.on('dialog', (dialog) => offences.push(`dialog: ${dialog.message()}`));
    page.on('request', (request) => {
      if (new URL(request.url()).origin !== new URL(url).origin) offences.push(request.url());
    });
    await page.exposeFunction('reportViolation', (directive: string) => offences.push(directive));
    await page.addInitScript(
      "addEventListener('securitypolicyviolation', (event) => reportViolation(event.violatedDirective))",
    );
    onTestFinished(async () => {
      await page.close();
      expect(offences).toEqual([]);
    });
    const response = await page.goto(url);
    expect(response?.headers()['content-security-policy']).toContain("require-trusted-types-for 'script'");
    return page;
  };
}

/** Goes to another of the dashboard's pages, and waits until it has all its answers. */
export const visit = (page: Page, path: string) =>
  page.evaluate(`(async () => {
    const before = location.hash;
    location.hash = ${JSON.stringify(`#/${path}`)};
    if (location.hash !== before) await new Promise((drawn) => addEventListener('hashchange', drawn, { once: true }));
    while (document.querySelector('.loading')) await new Promise(requestAnimationFrame);
  })()`);

export const panel = (page: Page, name: string) => page.getByRole('region', { name, exact: true });

export const textOf = (page: Page, name: string) => expect.poll(() => panel(page, name).innerText());

export const mainText = (page: Page) => expect.poll(() => page.locator('main').innerText());

/** The names of the pods that a panel lists, in its order. */
export const podsIn = (page: Page, name: string) =>
  expect.poll(() =>
    panel(page, name)
      .locator('.lead > a[title]')
      .evaluateAll((links) => links.map((link) => link.title.split('/')[1])),
  );

export const matching = (page: Page) => podsIn(page, 'Matching pods');

/** A headline figure, with " | " for each line break. */
export const figure = (page: Page, label: string) =>
  expect.poll(async () =>
    (await page.locator('.figures > div', { hasText: label }).first().locator('dd').innerText())
      .trim()
      .replace(/\s*\n\s*/g, ' | '),
  );

export const focusedLabel = (page: Page) =>
  expect.poll(() =>
    page.evaluate("document.activeElement.getAttribute('aria-label') ?? document.activeElement.textContent"),
  );

/** Changes a route's real answer, for what a recording cannot bring about. */
export const amend = <T>(page: Page, route: string, change: (answer: T) => T) =>
  page.route(`**/v1/${route}`, async (request) => {
    try {
      const response = await request.fetch();
      await request.fulfill({ response, json: change((await response.json()) as T) });
    } catch {
      // The page was closed in the middle of a poll.
    }
  });

/** Opens every count on these pages, and compares it with the rows that it leads to. Returns how many it opened. */
export async function checkCounts(page: Page, paths: string[]): Promise<number> {
  const counts = new Set<string>();
  for (const path of paths) {
    await visit(page, path);
    const found = await page
      .locator('a.count')
      .evaluateAll((links) =>
        links.map((link) => `${link.querySelector('b').textContent} ${link.hash.slice(2)}`),
      );
    expect(found, path).not.toEqual([]);
    for (const each of found) counts.add(each);
  }
  for (const [count, path] of [...counts].map((each) => each.split(' '))) {
    await visit(page, path);
    const rows = await page.evaluate(`(async () => {
      const rows = () => document.querySelectorAll('main .rows > li').length;
      for (let more; (more = document.querySelector('.more')); ) {
        const before = rows();
        more.click();
        while (more.isConnected && rows() === before) await new Promise(requestAnimationFrame);
      }
      return document.querySelector('.empty')?.textContent ?? rows();
    })()`);
    const counted = Number(count.replace(/\D/g, ''));
    if (count.endsWith('+')) expect(rows, path).toBeGreaterThanOrEqual(counted);
    else expect(rows, path).toBe(counted);
  }
  return counts.size;
}
