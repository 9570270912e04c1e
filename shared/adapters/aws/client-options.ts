import { SECOND } from '../../lib/time.ts';

/** For every AWS client: the SDK has no deadline unless it is given one. */
export const awsClientOptions = (timeoutMs = 10 * SECOND) => ({
  // Otherwise SQS would go to the host in a queue's URL, past any endpoint that was configured.
  useQueueUrlAsEndpoint: false,
  requestHandler: {
    connectionTimeout: 3 * SECOND,
    requestTimeout: timeoutMs,
    throwOnRequestTimeout: true,
    socketTimeout: timeoutMs,
  },
});
