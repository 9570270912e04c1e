import { awsClientOptions } from '../../../shared/adapters/aws/client-options.ts';
import { messageOf } from '../../../shared/lib/errors.ts';
import { object, string } from '../../../shared/lib/json.ts';
import { oneLine, truncate } from '../../../shared/lib/text.ts';
import { formatDuration } from '../../../shared/lib/time.ts';
import { MAX_ANSWER_LENGTH } from './post.ts';
import { SEND_TIMEOUT, type SendResult } from './sink.ts';

/** These refuse the message itself. The status says little: a missing right or a disabled key is a 400 too. */
const FINAL_ERRORS = /^(InvalidParameter|InvalidArgument|MalformedDetail|Validation)/;

/** One client for each region, taken from the target's ARN. A bare name is in podvigil's own. */
export function regionalClients<Client>(create: (options: object) => Client): (target: string) => Client {
  const clients = new Map<string | undefined, Client>();
  return (target) => {
    const region = target.split(':')[3];
    const client =
      clients.get(region) ?? create({ ...awsClientOptions(SEND_TIMEOUT), region, maxAttempts: 1 });
    clients.set(region, client);
    return client;
  };
}

export const failure = (code: string, message: string): SendResult => ({
  outcome: FINAL_ERRORS.test(code) ? 'rejected' : 'retry',
  answer: truncate(oneLine(`${code}: ${message}`), MAX_ANSWER_LENGTH),
});

const resultOf = (error: unknown) => failure(string(object(error).name) ?? 'Error', messageOf(error));

/** One call to AWS. Never throws. It races the deadline because the SDK's search for credentials ignores it. */
export function awsCall(call: (abortSignal: AbortSignal) => Promise<SendResult>): Promise<SendResult> {
  const signal = AbortSignal.timeout(SEND_TIMEOUT);
  return new Promise((resolve) => {
    const answer = `no answer within ${formatDuration(SEND_TIMEOUT)}`;
    signal.addEventListener('abort', () => resolve({ outcome: 'retry', answer }));
    call(signal).then(resolve, (error) => resolve(resultOf(error)));
  });
}
