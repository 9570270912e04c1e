import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { type Browser, type BrowserContextOptions, chromium, type Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { ROOT, tool } from '../../support/tools.ts';

/** The built product, and a real Chromium to look at it. */

export const CHROMIUM: string | undefined = tool('chromium');

interface DemoOptions {
  /** Without one, the built-in stories are played. */
  recording?: string[];
  env?: Record<string, string>;
}

/** Runs `podvigil demo` for the enclosing suite. */
export function useDemo({ recording, env }: DemoOptions): { url: string } {
  const demo = { url: '' };
  let stop = async () => {};
  beforeAll(async () => {
    const folder = await mkdtemp(join(tmpdir(), 'podvigil-dashboard-'));
    const file = join(folder, 'recording.jsonl');
    if (recording) await writeFile(file, `${recording.join('\n')}\n`);
    const played = recording ? [file] : ['--speed', '5'];
    const child = spawn(
      process.execPath,
      [join(ROOT, 'dist/podvigil.js'), 'demo', ...played, '--port', '0'],
      {
        env: { ...process.env, ...env },
      },
    );
    const exited = once(child, 'exit');
    stop = async () => {
      child.kill();
      await exited;
      await rm(folder, { recursive: true });
    };
    let messages = '';
    child.stderr.on('data', (chunk) => {
      messages += chunk;
    });
    demo.url = await new Promise((resolve, reject) => {
      createInterface(child.stdout).on('line', (line) => {
        const url = /listening on (\S+)/.exec(line)?.[1];
        if (url) resolve(url);
      });
      exited.then(() => reject(new Error(`The demo ended early: ${messages}`)));
    });
  });
  afterAll(() => stop());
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

export const panel = (page: Page, name: string) => page.getByRole('region', { name, exact: true });

export const textOf = (page: Page, name: string) => expect.poll(() => panel(page, name).innerText());

export const mainText = (page: Page) => expect.poll(() => page.locator('main').innerText());

/** The names of the pods that a panel lists, in its order. */
export const podsIn = (page: Page, name: string) =>
  expect.poll(async () =>
    (await panel(page, name).locator('.lead a[href^="#/pods/"]').allTextContents()).map(
      (text) => text.split('/')[1],
    ),
  );

export const matching = (page: Page) => podsIn(page, 'Matching pods');

/** The headline figures by their labels, with " | " for each line break. */
export async function figuresOf(page: Page): Promise<Record<string, string>> {
  const figures = await page.locator('.figures > div').allInnerTexts();
  return Object.fromEntries(
    figures.map((text) => text.trim().split(/\n+/)).map(([label, ...lines]) => [label, lines.join(' | ')]),
  );
}

/** Leaves out the ready pods that the demo adds of its own. */
export const recordedTiles = (page: Page) => page.locator('.tile[href^="#/pods/ci/"]');

export const tileNames = (page: Page) =>
  expect.poll(() => recordedTiles(page).locator('b').allTextContents());

export const focusedLabel = (page: Page) =>
  expect.poll(() => page.locator(':focus').getAttribute('aria-label'));

export const hashOf = (page: Page) => expect.poll(() => new URL(page.url()).hash);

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
