import { createHandler } from '../functions/interruptions/handler.ts';
import type { Variables } from '../shared/domain/settings/variables.ts';
import { UsageError } from '../shared/lib/errors.ts';
import type { Deps } from '../shared/services/deps.ts';

const VARIABLE = 'PODVIGIL_INTERRUPTIONS_QUEUE_URL';

/** What reads EC2's notices until its signal fires, if a queue of them is named. Only then is the SDK loaded. */
export async function interruptionsReader(
  deps: Deps,
  variables: Variables,
): Promise<((signal: AbortSignal) => Promise<void>) | undefined> {
  const url = variables[VARIABLE]?.trim();
  if (!url) return undefined;
  if (!/^https?:\/\/[^/\s]+\/\S+$/.test(url))
    throw new UsageError(
      `${VARIABLE} must be the URL of an SQS queue, such as https://sqs.us-east-1.amazonaws.com/123456789012/NAME`,
    );
  const { pollQueues } = await import('../shared/adapters/aws/sqs-poller.ts');
  // A cluster on another backend has no other reason to set AWS_REGION.
  const region = url.match(/^https:\/\/sqs\.([a-z0-9-]+)\.amazonaws\./)?.[1];
  const queue = { name: 'interruptions', url, handler: createHandler(deps), batchesAtOnce: 2 };
  return (signal) => pollQueues([queue], deps.log, signal, region);
}
