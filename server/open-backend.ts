import type { HostedBackend } from '../shared/ports/backend.ts';
import type { Clock } from '../shared/ports/clock.ts';
import type { Log } from '../shared/ports/log.ts';
import type { ServiceFlags } from './settings.ts';

/** Each backend's libraries are loaded only when it is the one in use. */
export async function openBackend(
  name: ServiceFlags['backend'],
  data: string | undefined,
  clock: Clock,
  log: Log,
): Promise<{ backend: HostedBackend; unlock?: () => Promise<void> }> {
  if (name === 'postgres') {
    const [{ postgresBackend }, { addressFrom }] = await Promise.all([
      import('../shared/adapters/postgres/backend.ts'),
      import('../shared/adapters/postgres/address.ts'),
    ]);
    return { backend: await postgresBackend(addressFrom(process.env), clock, log) };
  }
  if (data === undefined) {
    const [{ sqsBackend }, { awsNamesFrom }] = await Promise.all([
      import('../shared/adapters/aws/sqs-poller.ts'),
      import('../shared/adapters/aws/backend.ts'),
    ]);
    return { backend: sqsBackend(awsNamesFrom(process.env), clock, log) };
  }
  const [{ lockFolder }, { embeddedBackend }] = await Promise.all([
    import('../shared/adapters/embedded/data-lock.ts'),
    import('../shared/adapters/embedded/backend.ts'),
  ]);
  const unlock = lockFolder(data);
  return { backend: embeddedBackend(data, clock, log), unlock };
}
