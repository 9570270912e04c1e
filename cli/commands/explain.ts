import type { Verdict } from '../../shared/contract.ts';
import { isDeath } from '../../shared/domain/verdict/outcome.ts';
import { UsageError } from '../../shared/lib/errors.ts';
import { podName } from '../../shared/lib/terminal.ts';
import { clientFor, fetchAll } from '../client.ts';
import { asTime, CliCommand } from '../command.ts';
import { EXIT } from '../exit.ts';
import type { ClientFlags, DirectFlags } from '../flags.ts';
import { clientFlags, directFlags } from '../flags.ts';
import { describeJob } from '../output/job.ts';
import { printError, show } from '../output/terminal.ts';
import { describeVerdict } from '../output/verdict.ts';
import type { FileFlags } from './explain-files.ts';

export const explainCommand = new CliCommand(
  'explain [NAMESPACE/NAME|URL]',
  'say what became of a pod and why, also after it has gone',
)
  .examples(
    'podvigil explain ci/runner-0',
    'podvigil explain https://gitlab.example.com/payments/api/-/jobs/401',
    'podvigil explain --job ml/train',
    'podvigil explain --direct -n ml job/train',
    'kubectl get pods,events,nodes -o json | podvigil explain -f -',
    'kubectl logs runner-0 | podvigil explain --log -',
    'podvigil explain -f pod.json --log build.log --config podvigil.yaml',
    'podvigil explain -f recording.jsonl --now 2026-03-01T10:00:00Z',
  )
  .with(clientFlags, directFlags)
  .option('-n, --namespace <namespace>', "with --direct: the namespace (default: the context's)")
  .option('--job <namespace/name>', 'a batch Job and its pods')
  .option('--uid <uid>', 'an earlier pod of that name')
  .option('-f, --file <file>', "read kubectl's get or describe, or a recording, with no service; - is stdin")
  .option('--log <file>', 'the log of the one pod in -f, or a log alone; - is stdin')
  .option('--config <file>', "with -f or --log: judge by this config's pools and their rules")
  .option('--pool <pool>', 'with --config: judge by this pool, whatever the labels')
  .option('--now <time>', 'with -f: judge as of this time', asTime)
  .option('--container <name>', 'with -f: the main container')
  .action(explain);

async function explain(
  pod: string | undefined,
  flags: ClientFlags & DirectFlags & FileFlags & { job?: string },
): Promise<void> {
  const readsFiles = flags.file !== undefined || flags.log !== undefined;
  if (flags.namespace !== undefined && (readsFiles || !flags.direct))
    throw new UsageError('-n goes with --direct, and not with -f or --log.');
  if (flags.job !== undefined && (pod || flags.uid || readsFiles))
    throw new UsageError('--job asks the service about one Job, and takes no pod, --uid, -f or --log.');
  if (readsFiles) return (await import('./explain-files.ts')).explainFiles(pod, flags);
  if (!pod && flags.job === undefined)
    throw new UsageError('explain needs NAMESPACE/NAME, --job NAMESPACE/NAME, -f FILE or --log LOG.');
  if (flags.now !== undefined || flags.container) throw new UsageError('--now and --container go with -f.');
  if (flags.config || flags.pool) throw new UsageError('--config and --pool go with -f or --log.');
  if (flags.direct) return (await import('./direct.ts')).explainDirectly(pod, flags);
  if (pod && /^https?:\/\//i.test(pod)) return explainJobPage(pod, flags);
  if (pod) {
    const detail = await clientFor(flags).explain(pod, flags);
    return show(flags, detail, () => describeVerdict(detail));
  }
  const job = await clientFor(flags).explainJob(flags.job ?? '');
  show(flags, job, () => describeJob(job));
}

const MAX_PODS_EXPLAINED = 20;

async function explainJobPage(url: string, flags: ClientFlags): Promise<void> {
  const client = clientFor(flags);
  const pods = await fetchAll<Verdict>(client, '/v1/pods', 'pods', { job: url });
  if (pods.length === 0) {
    printError(
      'no pod that you may see names that job. It may have run in no pool, or longer ago than historyFor.',
    );
    process.exitCode = EXIT.unavailable;
    return;
  }
  const first = pods.toSorted((a, b) => Number(isDeath(b)) - Number(isDeath(a)));
  const details = await Promise.all(
    first.slice(0, MAX_PODS_EXPLAINED).map((pod) => client.explain(podName(pod), { uid: pod.uid })),
  );
  const more = pods.length - details.length;
  show(flags, [...details, ...first.slice(details.length)], () =>
    [...details.map(describeVerdict), ...(more > 0 ? [`And ${more} more; -o json has them all.`] : [])].join(
      '\n\n',
    ),
  );
}
