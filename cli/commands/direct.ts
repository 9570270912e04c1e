/** `explain --direct` and `wait --direct`, which need no service. */

import type { DirectClient } from '../../server/direct/client.ts';
import { withDirectClient } from '../../server/direct/direct.ts';
import type { Target } from '../../server/direct/scopes.ts';
import { findCluster } from '../../shared/adapters/kubernetes/kubeconfig.ts';
import { UsageError } from '../../shared/lib/errors.ts';
import { podName } from '../../shared/lib/terminal.ts';
import type { ClientFlags, DirectFlags } from '../flags.ts';
import { describeJob } from '../output/job.ts';
import { printError, show } from '../output/terminal.ts';
import { describeVerdict } from '../output/verdict.ts';

type Flags = ClientFlags & DirectFlags & { job?: string; uid?: string };

/** A name goes into selectors, so it may hold nothing that Kubernetes would not take. */
const NAMED =
  /^(?:(?:(?<job>jobs?(?:\.batch)?)|pods?|po|(?<namespace>[a-z0-9-]{1,63}))\/)?(?<name>[a-z0-9][a-z0-9.-]{0,252})$/;

function targetOf(pod: string | undefined, flags: Flags, contextNamespace: string): Target {
  const given = pod ?? flags.job;
  if (given === undefined || (pod !== undefined && flags.job !== undefined))
    throw new UsageError('--direct takes one pod or Job, as pod/NAME or job/NAME.');
  const { job, namespace, name } = NAMED.exec(given)?.groups ?? {};
  if (!name) throw new UsageError(`write pod/NAME, job/NAME or NAMESPACE/NAME, not ${JSON.stringify(given)}`);
  if (namespace && flags.namespace && namespace !== flags.namespace)
    throw new UsageError(`"${namespace}" in ${given} is neither pod, job nor the namespace that -n gives.`);
  const kind = job || pod === undefined ? 'Job' : 'Pod';
  if (kind === 'Job' && flags.uid) throw new UsageError('--uid is for a pod, not for a Job.');
  return { kind, name, namespace: namespace ?? flags.namespace ?? contextNamespace };
}

/** `work` is given the pod or the Job as `NAMESPACE/NAME`. */
export function directly(
  pod: string | undefined,
  flags: Flags,
  work: (client: DirectClient, named: { pod?: string; job?: string }) => Promise<void>,
): Promise<void> {
  if (flags.url !== undefined) throw new UsageError('--direct asks no service, and takes no --url.');
  const { connect, namespace } = findCluster(flags, process.env);
  const target = targetOf(pod, flags, namespace);
  return withDirectClient(connect, target, printError, (client) =>
    work(client, { [target.kind === 'Job' ? 'job' : 'pod']: podName(target) }),
  );
}

export const explainDirectly = (pod: string | undefined, flags: Flags): Promise<void> =>
  directly(pod, flags, async (client, named) => {
    if (named.job) {
      const job = await client.explainJob(named.job);
      return show(flags, job, () => describeJob(job));
    }
    const detail = await client.explainPod(flags.uid);
    show(flags, detail, () => describeVerdict(detail));
  });
