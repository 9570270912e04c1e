import {
  GetAccountSettingsCommand,
  GetFunctionConcurrencyCommand,
  LambdaClient,
} from '@aws-sdk/client-lambda';
import { awsClientOptions } from '../../../../shared/adapters/aws/client-options.ts';
import { type Diagnosis, fail, ok, warn } from '../check.ts';
import type { Stack } from './stack.ts';

/** The watcher, its successor and the sweep, and the sum of `maximumConcurrency` in serverless.yml. */
const PIPELINE_AT_MOST = 72;
/** Below this, a handful of requests leave the pipeline nothing. */
const TOO_FEW = 20;
/** Lambda keeps this many unreserved, so a smaller account can reserve none. */
const UNRESERVED_FLOOR = 100;

const RAISE =
  'Ask for more:\naws service-quotas request-service-quota-increase --service-code lambda --quota-code L-B99A9384 --desired-value 1000';

export async function checkConcurrency({ name }: Stack): Promise<Diagnosis> {
  const client = new LambdaClient(awsClientOptions());
  const [{ AccountLimit }, { ReservedConcurrentExecutions: reserved }] = await Promise.all([
    client.send(new GetAccountSettingsCommand()),
    client.send(new GetFunctionConcurrencyCommand({ FunctionName: `${name}-api` })),
  ]);
  const quota = AccountLimit?.ConcurrentExecutions ?? 0;
  const shared = AccountLimit?.UnreservedConcurrentExecutions ?? quota;
  const detail = `the account may run ${quota} executions at once, ${shared} of them unreserved`;
  if (reserved === 0)
    return fail(
      'api has a reserved concurrency of 0, so it answers nobody',
      `aws lambda delete-function-concurrency --function-name ${name}-api`,
    );
  if (shared < TOO_FEW) return fail(`${detail}: a few requests would starve the pipeline`, RAISE);
  if (shared < UNRESERVED_FLOOR)
    return warn(`${detail}, and the pipeline alone may use ${PIPELINE_AT_MOST}`, RAISE);
  return ok(
    `${detail}; ${reserved ? `api has ${reserved} of its own` : 'api shares them, unless apiConcurrency is set'}`,
  );
}
