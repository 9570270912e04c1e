import { SECOND } from './time.ts';

/** For every AWS client: the SDK has no deadline unless it is given one. */
export const awsClientOptions = (timeoutMs = 10 * SECOND) => ({
  requestHandler: {
    connectionTimeout: 3 * SECOND,
    requestTimeout: timeoutMs,
    throwOnRequestTimeout: true,
    socketTimeout: timeoutMs,
  },
});
