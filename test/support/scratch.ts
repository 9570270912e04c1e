import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** A folder for the tests' small files, which lasts for the run. */
export function setup(project) {
  const folder = mkdtempSync(join(tmpdir(), 'podvigil-scratch-'));
  project.provide('scratch', folder);
  return () => rmSync(folder, { recursive: true });
}
