import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** One run of one scenario. Whatever it started is stopped when it ends, however it ends. */
export class Run {
  readonly profile: boolean;
  /** The podvigil.js of another build, which then takes turns with this one. */
  readonly against: string | undefined;
  readonly #cleanUps: (() => unknown)[] = [];

  constructor(profile: boolean, against?: string) {
    this.against = against;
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

  /** A scenario fails alone, even if it hangs or throws where nothing awaits it. */
  within<T>(ms: number, scenario: (run: Run) => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => reject(new Error(`the scenario took more than ${ms / 1000} s`)), ms);
      this.onEnd(() => clearTimeout(timer));
      process.removeAllListeners('uncaughtException').on('uncaughtException', reject);
      scenario(this).then(resolve, reject);
    });
  }

  async end(): Promise<void> {
    for (const cleanUp of this.#cleanUps.splice(0).reverse())
      await Promise.resolve().then(cleanUp).catch(console.error);
  }
}
