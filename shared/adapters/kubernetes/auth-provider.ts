import type { RequestOptions } from 'node:https';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { type Json, object, string } from '../../lib/json.ts';

/** The `auth-provider` of older kubeconfigs (oidc, gcp, azure) is left to client-node. Returns its header's reader. */
export function authProvider(provider: Json): () => Promise<string | undefined> {
  const config = new KubeConfig();
  config.loadFromClusterAndUser(
    { name: 'unused', server: 'https://unused.invalid', skipTLSVerify: false },
    { name: 'user', authProvider: provider },
  );
  return async () => {
    const options: RequestOptions = { headers: {} };
    await config.applyToHTTPSOptions(options);
    return string(object(options.headers).Authorization)?.trim();
  };
}
