import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { lazy } from '../../lib/concurrency.ts';
import { PodvigilError } from '../../lib/errors.ts';
import { SECOND } from '../../lib/time.ts';
import type { Sockets } from '../../ports/backend.ts';
import { awsClientOptions } from './client-options.ts';

const TIMEOUT = 3 * SECOND;
const GONE = 410;

/** An API Gateway WebSocket stage. Its management API is one signed POST, which is not worth another SDK client. */
export function gatewaySockets(url: string): Sockets {
  const loadSigner = lazy(async () => {
    const { SignatureV4 } = await import('@smithy/signature-v4');
    // Any client finds the region and the credentials, and this one is loaded already.
    const { region, credentials, sha256 } = new DynamoDBClient(awsClientOptions()).config;
    return new SignatureV4({ service: 'execute-api', region, credentials, sha256 });
  });
  return {
    url,
    async post(socket, body) {
      const target = new URL(`${url.replace(/^ws/, 'http')}/@connections/${encodeURIComponent(socket)}`);
      const { protocol, hostname, host, pathname: path } = target;
      const signer = await loadSigner();
      const method = 'POST';
      const { headers } = await signer.sign({ method, protocol, hostname, path, headers: { host }, body });
      const response = await fetch(target, { method, headers, body, signal: AbortSignal.timeout(TIMEOUT) });
      await response.body?.cancel();
      if (!response.ok && response.status !== GONE)
        throw new PodvigilError(`API Gateway answered ${response.status} to a ring`);
    },
  };
}
