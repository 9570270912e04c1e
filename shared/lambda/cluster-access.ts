import { lazy } from '../concurrency.ts';
import type { Variables } from '../config/variables.ts';
import { KubeError, messageOf, UsageError } from '../errors.ts';
import type { Connect } from '../kube/http.ts';
import { type Surroundings, secretText } from './secrets.ts';

/** EKS by the function's role, or any cluster by a stored kubeconfig. Either is loaded on the first call. */
export function clusterAccess(env: Variables, around: Surroundings): Connect {
  const { PODVIGIL_EKS_CLUSTER: eks, PODVIGIL_KUBECONFIG_SECRET: secret } = env;
  const find = eks
    ? lazy(async () => (await import('../kube/eks.ts')).connectToEks(eks, around.clock))
    : secret
      ? storedKubeconfig(secret, around)
      : () => Promise.reject(new UsageError('this function is given no cluster'));

  return async (refused) => {
    const connect = await find().catch((error) => {
      // Callers take a KubeError with no status for "out of reach", and neither judge nor delete on it.
      throw new KubeError(`cannot get credentials for the cluster: ${messageOf(error)}`);
    });
    return connect(refused);
  };
}

function storedKubeconfig(id: string, around: Surroundings): () => Promise<Connect> {
  const read = secretText(id, around);
  const load = lazy(() => import('../kube/kubeconfig.ts'));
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
