import { awsClientOptions } from '../../../shared/aws.ts';
import { messageOf } from '../../../shared/errors.ts';
import { integer, object, string } from '../../../shared/json.ts';
import { oneLine, truncate } from '../../../shared/text.ts';
import { formatDuration } from '../../../shared/time.ts';
import { isPassingFailure, LONGEST_ANSWER } from './post.ts';
import { type Receipt, SEND_TIMEOUT } from './sink.ts';

/** AWS reports these with a 400 or a 403, though they clear by themselves. */
const PASSING_ERRORS = /Throttl|^ExpiredToken|^RequestExpired|^RequestTimeout/;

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

export const failure = (passing: boolean, code: string, message: string): Receipt => ({
  outcome: passing ? 'retry' : 'rejected',
  answer: truncate(oneLine(`${code}: ${message}`), LONGEST_ANSWER),
});

function receiptFor(error: unknown): Receipt {
  const name = string(object(error).name) ?? 'Error';
  const status = integer(object(object(error).$metadata).httpStatusCode);
  // Under 400 is an answer that broke off or could not be read.
  const passing =
    status === undefined || status < 400 || isPassingFailure(status) || PASSING_ERRORS.test(name);
  return failure(passing, name, messageOf(error));
}

/** One call to AWS. Never throws. It races the deadline because the SDK's search for credentials ignores it. */
export function awsCall(call: (abortSignal: AbortSignal) => Promise<Receipt>): Promise<Receipt> {
  const signal = AbortSignal.timeout(SEND_TIMEOUT);
  return new Promise((resolve) => {
    const answer = `no answer within ${formatDuration(SEND_TIMEOUT)}`;
    signal.addEventListener('abort', () => resolve({ outcome: 'retry', answer }));
    call(signal).then(resolve, (error) => resolve(receiptFor(error)));
  });
}
