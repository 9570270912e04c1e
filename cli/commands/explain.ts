import { UsageError } from '../../shared/lib/errors.ts';
import { clientFor } from '../client.ts';
import { asTime, CliCommand } from '../command.ts';
import type { ClientFlags } from '../flags.ts';
import { clientFlags } from '../flags.ts';
import { describeJob } from '../output/job.ts';
import { show } from '../output/terminal.ts';
import { describeVerdict } from '../output/verdict.ts';
import type { FileFlags } from './explain-files.ts';

export const explainCommand = new CliCommand(
  'explain [NAMESPACE/NAME]',
  'say what became of a pod and why, also after it has gone',
)
  .examples(
    'podvigil explain ci/runner-0',
    'podvigil explain --job ml/train',
    'kubectl get pods,events,nodes -o json | podvigil explain -f -',
    'kubectl logs runner-0 | podvigil explain --log -',
    'podvigil explain -f pod.json --log build.log --config podvigil.yaml',
    'podvigil explain -f recording.jsonl --now 2026-03-01T10:00:00Z',
  )
  .with(clientFlags)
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
  flags: ClientFlags & FileFlags & { job?: string },
): Promise<void> {
  const readsFiles = flags.file !== undefined || flags.log !== undefined;
  if (flags.job !== undefined && (pod || flags.uid || readsFiles))
    throw new UsageError('--job asks the service about one Job, and takes no pod, --uid, -f or --log.');
  if (readsFiles) return (await import('./explain-files.ts')).explainFiles(pod, flags);
  if (!pod && flags.job === undefined)
    throw new UsageError('explain needs NAMESPACE/NAME, --job NAMESPACE/NAME, -f FILE or --log LOG.');
  if (flags.now !== undefined || flags.container) throw new UsageError('--now and --container go with -f.');
  if (flags.config || flags.pool) throw new UsageError('--config and --pool go with -f or --log.');
  if (pod) {
    const detail = await clientFor(flags).explain(pod, flags);
    return show(flags, detail, () => describeVerdict(detail));
  }
  const job = await clientFor(flags).explainJob(flags.job ?? '');
  show(flags, job, () => describeJob(job));
}
