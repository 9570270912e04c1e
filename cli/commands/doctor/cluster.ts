import pLimit from 'p-limit';
import { clusterClock } from '../../../shared/adapters/kubernetes/cluster-clock.ts';
import { open, parseObject, readBody, requestJson } from '../../../shared/adapters/kubernetes/http.ts';
import type { Target } from '../../../shared/adapters/kubernetes/kubeconfig.ts';
import { namespacesOf } from '../../../shared/domain/settings/pools.ts';
import type { Config } from '../../../shared/domain/settings/types.ts';
import { hasKubeStatus, messageOf } from '../../../shared/lib/errors.ts';
import { object, objects, string, strings } from '../../../shared/lib/json.ts';
import { formatDuration, SECOND } from '../../../shared/lib/time.ts';
import { systemClock } from '../../../shared/ports/clock.ts';
import { type Diagnosis, fail, ok, warn } from './check.ts';
import { type Right, rightsFor } from './rights.ts';

export const clusterFault = (error: unknown): Diagnosis =>
  fail(
    messageOf(error),
    hasKubeStatus(error, 401, 403)
      ? 'Renew the credentials in the kubeconfig.'
      : 'Point --kubeconfig and --context at a cluster for which "kubectl get pods" works.',
  );

const SKEW_WORTH_SAYING = 5 * SECOND;
const CALLS_AT_ONCE = 32;

export async function checkCluster(target: Target): Promise<Diagnosis> {
  const { timing, skew } = clusterClock(systemClock);
  const { gitVersion } = parseObject(
    await readBody(await timing(() => open(target.connect, { path: '/version' }))),
  );
  const detail = `context ${target.context}, ${target.server}, Kubernetes ${gitVersion}`;
  const ms = skew.measured() ?? 0;
  if (Math.abs(ms) < SKEW_WORTH_SAYING) return ok(detail);
  const by = formatDuration(Math.round(Math.abs(ms) / SECOND) * SECOND);
  return warn(
    `${detail}; clock skew: this machine is ${by} ${ms > 0 ? 'ahead of' : 'behind'} the cluster`,
    "podvigil goes by the cluster's time, but logs and certificates do not. Turn on NTP where the clock is wrong.",
  );
}

/** Listing the pods of a namespace that does not exist succeeds, so a misspelt one would go unnoticed. */
export async function checkNamespaces({ pools }: Config, target: Target): Promise<Diagnosis[]> {
  const inTurn = pLimit(CALLS_AT_ONCE);
  const findings = strings(namespacesOf(pools)).map((name) =>
    inTurn(() => requestJson(target.connect, { path: `/api/v1/namespaces/${name}` })).then(
      () => [],
      // podvigil needs no right to read namespaces, and without one this cannot be checked.
      (error) =>
        hasKubeStatus(error, 404)
          ? fail(
              `namespace ${name} does not exist`,
              `Mend its name, or run kubectl create namespace ${name}.`,
            )
          : [],
    ),
  );
  return (await Promise.all(findings)).flat();
}

/** A right to an API that the cluster lacks is of no use, so nobody is told to grant it. */
async function ofServedApis(rights: Right[], target: Target): Promise<Right[]> {
  const { groups } = await requestJson(target.connect, { path: '/apis' });
  const served = objects(groups).map(({ name }) => name);
  return rights.filter(({ group }) => !group || served.includes(group));
}

export async function checkRights(config: Config, target: Target): Promise<Diagnosis[]> {
  const rights = await ofServedApis(rightsFor(config), target);
  const inTurn = pLimit(CALLS_AT_ONCE);
  const allowed = await Promise.all(rights.map((right) => inTurn(() => isAllowed(target, right))));
  const missing = rights.filter((_, i) => !allowed[i]);
  if (missing.length === 0) return [ok(`has all ${rights.length} that this config needs`)];

  // Verbs that one role can grant are one finding.
  const groups = new Map<string, Right & { verbs: string[] }>();
  for (const right of missing) {
    const key = JSON.stringify([right.resource, right.namespace, right.without]);
    groups.set(key, { ...right, verbs: [...(groups.get(key)?.verbs ?? []), right.verb] });
  }
  const user = await userOf(target);
  return [...groups.values()].map(({ verbs, resource, group, namespace, without }) => {
    const qualified = group ? `${resource}.${group}` : resource;
    const detail = `may not ${verbs.join(', ')} ${qualified} ${namespace ? `in namespace ${namespace}` : 'across the cluster'}`;
    const name = `podvigil-${verbs.join('-')}-${resource.replace('/', '-')}`;
    const [kubectl, role] = namespace ? [`kubectl -n ${namespace}`, 'role'] : ['kubectl', 'clusterrole'];
    const fix = [
      `${kubectl} create ${role} ${name} --verb=${verbs.join(',')} --resource=${qualified}`,
      `${kubectl} create ${role}binding ${name} --${role}=${name} --user=${user}`,
    ].join('\n');
    return without ? warn(`${detail}, so ${without}`, fix) : fail(detail, fix);
  });
}

async function isAllowed(target: Target, { verb, resource, group, namespace }: Right): Promise<boolean> {
  const [kind, subresource] = resource.split('/');
  const { status } = await requestJson(target.connect, {
    method: 'POST',
    path: '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews',
    body: { spec: { resourceAttributes: { verb, group, resource: kind, subresource, namespace } } },
  });
  return object(status).allowed === true;
}

/** As a shell word. Kubernetes before 1.28 does not say, and the reader fills it in. */
async function userOf(target: Target): Promise<string> {
  const review = await requestJson(target.connect, {
    method: 'POST',
    path: '/apis/authentication.k8s.io/v1/selfsubjectreviews',
    body: {},
  }).catch(() => undefined);
  const name = string(object(object(review?.status).userInfo).username) ?? 'USER';
  return /^[\w:@./-]+$/.test(name) ? name : `'${name.replaceAll("'", "'\\''")}'`;
}
