import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** One run of one scenario. Whatever it started is stopped when it ends, however it ends. */
export class Run {
  readonly profile: boolean;
  readonly #cleanUps: (() => unknown)[] = [];

  constructor(profile: boolean) {
    this.profile = profile;
  }

  onEnd(cleanUp: () => unknown): void {
    this.#cleanUps.push(cleanUp);
  }

  folder(): string {
    const folder = mkdtempSync(join(tmpdir(), 'podvigil-bench-'));
    this.onEnd(() => rmSync(folder, { recursive: true, force: true }));
    return folder;
  }

  async end(): Promise<void> {
    for (const cleanUp of this.#cleanUps.splice(0).reverse())
      await Promise.resolve().then(cleanUp).catch(console.error);
  }
}
