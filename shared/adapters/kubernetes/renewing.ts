import { KubeError, messageOf } from '../../lib/errors.ts';
import { SECOND } from '../../lib/time.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Connect, Credentials } from './http.ts';

/** A caller gives up after this. The loading goes on, since someone may be signing in. */
const WAIT_AT_MOST = 20 * SECOND;

type Load = (wasRefused: boolean) => Promise<Credentials & { expiresAt?: number }>;

/** Gets credentials again after `ms` or when they expire, and at once when those in use are refused. */
export function renewing(ms: number, clock: Clock, load: Load): Connect {
  let kept: { access: Credentials; until: number } | undefined;
  let loading: Promise<Credentials> | undefined;

  async function renew(wasRefused: boolean): Promise<Credentials> {
    kept = undefined;
    const access = await load(wasRefused).catch((error) => {
      // Only the first line: the rest may quote a credential.
      throw noCredentials(messageOf(error).split('\n')[0]);
    });
    const left = (access.expiresAt ?? Infinity) - clock.now();
    // What has expired on arrival shows a wrong clock, and must not cost a renewal for every call.
    kept = { access, until: clock.monotonic() + (left > 0 ? Math.min(left, ms) : ms) };
    return access;
  }

  return async (refused) => {
    const wasRefused = refused !== undefined && refused === kept?.access;
    if (kept && !wasRefused && clock.monotonic() < kept.until) return kept.access;
    loading ??= renew(wasRefused).finally(() => {
      loading = undefined;
    });
    return withinDeadline(loading);
  };
}

const noCredentials = (reason = '') => new KubeError(`cannot get credentials for the cluster: ${reason}`);

function withinDeadline(work: Promise<Credentials>): Promise<Credentials> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(noCredentials('they did not come in time')), WAIT_AT_MOST);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
