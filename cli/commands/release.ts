import { UsageError } from '../../shared/lib/errors.ts';
import { SECOND } from '../../shared/lib/time.ts';
import { CliCommand } from '../command.ts';

/** `run` spends up to 3 s telling the service before it answers. */
const TIMEOUT = 10 * SECOND;

export const releaseCommand = new CliCommand(
  'release',
  'inside "podvigil run": give the pod back, and let the command go on',
)
  .examples(`podvigil run --pool builders -- sh -c './build.sh && podvigil release && ./upload.sh'`)
  .action(release);

async function release(): Promise<void> {
  const url = process.env.PODVIGIL_RELEASE_URL;
  if (!url)
    throw new UsageError(
      'release is for a command that "podvigil run" started; PODVIGIL_RELEASE_URL is not set.',
    );
  const response = await fetch(url, {
    method: 'POST',
    redirect: 'manual',
    signal: AbortSignal.timeout(TIMEOUT),
  }).catch(() => undefined);
  await response?.body?.cancel();
  if (response?.status !== 204)
    throw new UsageError(
      'the "podvigil run" that set PODVIGIL_RELEASE_URL does not answer. It has ended, or is on another host or network.',
    );
}
