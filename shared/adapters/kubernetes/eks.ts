import { createSecureContext } from 'node:tls';
import { DescribeClusterCommand, EKSClient } from '@aws-sdk/client-eks';
import { SignatureV4 } from '@smithy/signature-v4';
import { KubeError } from '../../lib/errors.ts';
import { proxyFor } from '../../lib/proxy-rules.ts';
import { MINUTE, SECOND } from '../../lib/time.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Log } from '../../ports/log.ts';
import { awsClientOptions } from '../aws/client-options.ts';
import { agentsFor } from './agents.ts';
import type { Connect } from './http.ts';
import { renewing } from './renewing.ts';

/** Reaches an EKS cluster as the current IAM role, the way `aws eks get-token` does. */

/** EKS honours a token for 15 minutes. Signing needs no network, so it is renewed long before. */
const RENEW_AFTER = 5 * MINUTE;

export async function connectToEks(name: string, clock: Clock, log: Log): Promise<Connect> {
  const client = new EKSClient(awsClientOptions(3 * SECOND));
  const { cluster } = await client.send(new DescribeClusterCommand({ name }));
  const authority = cluster?.certificateAuthority?.data;
  if (!cluster?.endpoint || !authority) throw new KubeError(`the EKS cluster ${name} has no endpoint yet`);
  // These explain the 401 or the timeout that may follow.
  log.info('found the EKS cluster', {
    authenticationMode: cluster.accessConfig?.authenticationMode,
    publicAccess: cluster.resourcesVpcConfig?.endpointPublicAccess
      ? String(cluster.resourcesVpcConfig.publicAccessCidrs)
      : 'none',
    privateAccess: cluster.resourcesVpcConfig?.endpointPrivateAccess,
  });
  const server = new URL(cluster.endpoint);
  const ca = Buffer.from(authority, 'base64');
  const agents = await agentsFor(server, proxyFor(server, process.env), {
    secureContext: createSecureContext({ ca }),
  });

  return renewing(RENEW_AFTER, clock, async () => ({
    server,
    agents,
    headers: { Authorization: `Bearer ${await tokenFor(name, client, clock.now())}` },
  }));
}

/** A presigned GetCallerIdentity URL, which the cluster calls to learn who signed it. */
async function tokenFor(cluster: string, { config }: EKSClient, now: number): Promise<string> {
  const { credentials, sha256 } = config;
  const region = await config.region();
  const hostname = `sts.${region}.amazonaws.com${region.startsWith('cn-') ? '.cn' : ''}`;
  const { query = {} } = await new SignatureV4({ service: 'sts', region, credentials, sha256 }).presign(
    {
      method: 'GET',
      protocol: 'https:',
      hostname,
      path: '/',
      query: { Action: 'GetCallerIdentity', Version: '2011-06-15' },
      headers: { host: hostname, 'x-k8s-aws-id': cluster },
    },
    { expiresIn: 60, signingDate: new Date(now) },
  );
  const pairs = Object.entries(query).map(([key, value]) => `${key}=${encodeURIComponent(String(value))}`);
  return `k8s-aws-v1.${Buffer.from(`https://${hostname}/?${pairs.join('&')}`).toString('base64url')}`;
}
