import type { Variables } from '../../domain/settings/variables.ts';
import { lazy } from '../../lib/concurrency.ts';
import { KubeError, messageOf, UsageError } from '../../lib/errors.ts';
import type { Connect } from '../kubernetes/http.ts';
import { type SecretsContext, secretText } from './secrets.ts';

/** EKS by the function's role, or any cluster by a stored kubeconfig. Either is loaded on the first call. */
export function clusterAccess(env: Variables, context: SecretsContext): Connect {
  const { PODVIGIL_EKS_CLUSTER: eks, PODVIGIL_KUBECONFIG_SECRET: secret } = env;
  const find = eks
    ? lazy(async () => (await import('../kubernetes/eks.ts')).connectToEks(eks, context.clock, context.log))
    : secret
      ? storedKubeconfig(secret, context)
      : () => Promise.reject(new UsageError('this function is given no cluster'));

  return async (refused) => {
    const connect = await find().catch((error) => {
      // Callers take a KubeError with no status for "out of reach", and neither judge nor delete on it.
      throw new KubeError(`cannot get credentials for the cluster: ${messageOf(error)}`);
    });
    return connect(refused);
  };
}

function storedKubeconfig(id: string, context: SecretsContext): () => Promise<Connect> {
  const read = secretText(id, context);
  const load = lazy(() => import('../kubernetes/kubeconfig.ts'));
  let kept: { text: string; connect: Connect } | undefined;
  return async () => {
    const [text, { clusterFromText }] = await Promise.all([read(), load()]);
    if (!text)
      throw new UsageError(
        `the secret ${id} is empty; store a kubeconfig in it, or deploy with the parameter eksCluster`,
      );
    if (kept?.text !== text) kept = { text, connect: clusterFromText(text, id).connect };
    return kept.connect;
  };
}
