import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { stderrLog } from '../../../server/lifetime.ts';
import type { Config } from '../../../shared/domain/settings/types.ts';
import { DamagedDataError, messageOf, NewerFormatError, UsageError } from '../../../shared/lib/errors.ts';
import type { Backend } from '../../../shared/ports/backend.ts';
import { systemClock } from '../../../shared/ports/clock.ts';
import { SINGLETON_ID } from '../../../shared/store/keys.ts';
import { openStore } from '../../../shared/store/store.ts';
import { type Finding, fail, ok } from './check.ts';

export const faultOf = (place: string, error: unknown, fix: string) =>
  fail(
    `${place}: ${messageOf(error)}`,
    error instanceof NewerFormatError ? 'Run the release that wrote it, or a later one.' : fix,
  );

export async function readOnce(backend: Backend, { cluster }: Config): Promise<void> {
  await openStore(backend, cluster, systemClock)
    .status.get(SINGLETON_ID)
    .finally(() => backend.table.close());
}

export async function checkFolder(folder: string, config: Config): Promise<Finding> {
  try {
    let existing = resolve(folder);
    while (!existsSync(existing)) existing = dirname(existing);
    if (!statSync(existing).isDirectory()) throw new UsageError(`${existing} is not a folder`);
    accessSync(existing, constants.W_OK | constants.X_OK);
    if (existsSync(join(folder, 'table.mdb'))) {
      const { embeddedBackend } = await import('../../../shared/adapters/embedded/backend.ts');
      await readOnce(embeddedBackend(folder, systemClock, stderrLog('error')), config);
    }
    return ok(`embedded, in ${folder}`);
  } catch (error) {
    if (error instanceof DamagedDataError)
      return fail(error.message, 'Stop any podvigil that uses the folder first.');
    return faultOf(`cannot use ${folder}`, error, 'Choose a folder that this user can write with --data.');
  }
}

export async function checkAws(config: Config): Promise<Finding[]> {
  const [{ awsBackend, awsNamesFrom }, { awsClientOptions }, { SQSClient, GetQueueAttributesCommand }] =
    await Promise.all([
      import('../../../shared/adapters/aws/backend.ts'),
      import('../../../shared/adapters/aws/client-options.ts'),
      import('@aws-sdk/client-sqs'),
    ]);
  const names = awsNamesFrom(process.env);
  const sqs = new SQSClient(awsClientOptions());
  const faultsOf = (place: string, work: Promise<unknown>) =>
    work.then(
      () => [],
      (error) => [
        faultOf(
          place,
          error,
          "Check its name, AWS_REGION, and that this process's AWS credentials may use it.",
        ),
      ],
    );
  const faults = await Promise.all([
    faultsOf(`table ${names.table}`, readOnce(awsBackend(names, systemClock), config)),
    ...Object.values(names.queueUrls).map((QueueUrl) =>
      faultsOf(
        `queue ${QueueUrl}`,
        sqs.send(new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['QueueArn'] })),
      ),
    ),
  ]).then((each) => each.flat());
  sqs.destroy();
  return faults.length > 0 ? faults : [ok(`aws: table ${names.table} and its three queues answer`)];
}
