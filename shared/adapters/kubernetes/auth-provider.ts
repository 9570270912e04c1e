import type { RequestOptions } from 'node:https';
import { AzureAuth } from '@kubernetes/client-node/dist/azure_auth.js';
import { GoogleCloudPlatformAuth } from '@kubernetes/client-node/dist/gcp_auth.js';
import { OpenIDConnectAuth } from '@kubernetes/client-node/dist/oidc_auth.js';
import { type Json, object, string } from '../../lib/json.ts';

/** The `auth-provider` of older kubeconfigs (oidc, gcp, azure) is left to client-node. Returns its header's reader. */
export function authProvider(provider: Json): () => Promise<string | undefined> {
  const user = { name: 'user', authProvider: provider };
  const authenticator = [new AzureAuth(), new GoogleCloudPlatformAuth(), new OpenIDConnectAuth()].find(
    (each) => each.isAuthProvider(user),
  );
  if (!authenticator) throw new Error("the kubeconfig's auth-provider is not oidc, gcp or azure");
  return async () => {
    const options: RequestOptions = { headers: {} };
    await authenticator.applyAuthentication(user, options);
    return string(object(options.headers).Authorization)?.trim();
  };
}
