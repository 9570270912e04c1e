import { statSync } from 'node:fs';
import { isatty } from 'node:tty';
import { UsageError } from '../shared/lib/errors.ts';
import { SECOND } from '../shared/lib/time.ts';
import type { Clock } from '../shared/ports/clock.ts';
import type { Deps } from '../shared/services/deps.ts';
import { reloadConfig } from './reload.ts';
import { configInFile } from './settings.ts';

/** When `serve` reads its config again: on SIGHUP, and with `--watch-config` when the file has changed. */

const LOOK_EVERY = SECOND / 2;
/** Half of a config may be a valid one, so a file must have been left alone for this long. */
const SETTLES_IN = 2 * SECOND;

/** It goes by the path and follows links, so it sees an editor's rename and the swap of a ConfigMap's folder. */
function versionOf(file: string): string {
  try {
    const { ino, size, mtimeMs, ctimeMs } = statSync(file);
    return `${ino} ${size} ${mtimeMs} ${ctimeMs}`;
  } catch {
    return 'unreadable';
  }
}

/** Calls `onSettled` once at first, since the file may have changed during the start, and then after each change. */
export async function watchFile(
  file: string,
  clock: Clock,
  signal: AbortSignal,
  onSettled: () => void,
): Promise<void> {
  let seen = { version: '', settlesAt: Infinity };
  for (; !signal.aborted; await clock.sleep(LOOK_EVERY, signal)) {
    const version = versionOf(file);
    if (version !== seen.version) seen = { version, settlesAt: clock.monotonic() + SETTLES_IN };
    else if (clock.monotonic() >= seen.settlesAt) {
      seen.settlesAt = Infinity;
      onSettled();
    }
  }
}

/** Call it early, or a SIGHUP would end a service that is starting. Call what it returns once the service runs. */
export function reloadTriggers(file: string | undefined, watches: boolean, stopped: Promise<void>) {
  if (!file && watches) throw new UsageError('--watch-config needs a config file; name one with --config.');
  let wasAsked = false;
  let reload = () => {
    wasAsked = true;
  };
  // On a terminal SIGHUP means that its window has closed.
  if (file && ![0, 1, 2].some(isatty)) process.on('SIGHUP', () => reload());

  return (deps: Deps): void => {
    if (!file) return;
    reload = () => reloadConfig(deps, () => configInFile(file));
    if (wasAsked) reload();
    const stopping = new AbortController();
    void stopped.then(() => stopping.abort());
    if (watches) void watchFile(file, deps.clock, stopping.signal, reload);
  };
}
