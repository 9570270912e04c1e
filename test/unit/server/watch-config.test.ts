import { mkdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { watchFile } from '../../../server/reload-triggers.ts';
import { temporaryFolder } from '../../support/cli.ts';

test("--watch-config sees a ConfigMap's swap and a rename, and waits for a writer to finish", async () => {
  const folder = temporaryFolder();
  const file = join(folder, 'podvigil.yaml');
  const project = (text) => {
    mkdirSync(join(folder, text));
    writeFileSync(join(folder, text, 'podvigil.yaml'), text);
    symlinkSync(text, join(folder, '..data_tmp'));
    renameSync(join(folder, '..data_tmp'), join(folder, '..data'));
  };
  project('one');
  symlinkSync('..data/podvigil.yaml', file);

  let now = 0;
  const clock = {
    monotonic: () => now,
    sleep: () => new Promise((resolve) => Object.assign(clock, { resolve })),
  };
  const pass = async (ms) => {
    for (const until = now + ms; now < until; await setImmediate()) {
      now += 500;
      clock.resolve();
    }
  };
  const read = [];
  void watchFile(file, clock, new AbortController().signal, () => read.push(readFileSync(file, 'utf8')));
  await pass(10_000);
  project('two');
  await pass(10_000);
  writeFileSync(`${file}~`, 'three');
  renameSync(`${file}~`, file);
  await pass(10_000);
  for (const text of ['', 'f', 'fo', 'four']) {
    writeFileSync(file, text);
    await pass(1500);
  }
  await pass(10_000);
  expect(read).toEqual(['one', 'two', 'three', 'four']);
});
