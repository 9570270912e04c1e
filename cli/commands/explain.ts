import { UsageError } from '../../shared/lib/errors.ts';
import { podName } from '../../shared/lib/terminal.ts';
import { oneLine } from '../../shared/lib/text.ts';
import { clientFor } from '../client.ts';
import { asTime, CliCommand } from '../command.ts';
import type { ClientFlags } from '../flags.ts';
import { clientFlags } from '../flags.ts';
import { describeJob } from '../output/job.ts';
import { printError, show } from '../output/terminal.ts';
import { describeVerdict } from '../output/verdict.ts';

export const explainCommand = new CliCommand(
  'explain [NAMESPACE/NAME]',
  'say what became of a pod and why, also after it has gone',
)
  .examples(
    'podvigil explain ci/runner-0',
    'podvigil explain --job ml/train',
    'kubectl get pods,events,nodes -o json | podvigil explain -f -',
    'podvigil explain -f recording.jsonl --now 2026-03-01T10:00:00Z',
  )
  .with(clientFlags)
  .option('--job <namespace/name>', 'a batch Job and its pods')
  .option('--uid <uid>', 'an earlier pod of that name')
  .option('-f, --file <file>', "read kubectl's get or describe, or a recording, with no service; - is stdin")
  .option('--now <time>', 'with -f: judge as of this time', asTime)
  .option('--container <name>', 'with -f: the main container')
  .action(explain);

async function explain(
  pod: string | undefined,
  flags: ClientFlags & { uid?: string; job?: string; file?: string; now?: number; container?: string },
): Promise<void> {
  if (flags.job !== undefined) {
    if (pod || flags.uid || flags.file !== undefined || flags.now !== undefined || flags.container)
      throw new UsageError('--job asks the service about one Job, and takes no pod, --uid or -f.');
    const job = await clientFor(flags).explainJob(flags.job);
    return show(flags, job, () => describeJob(job));
  }
  if (flags.file === undefined) {
    if (!pod) throw new UsageError('explain needs NAMESPACE/NAME, --job NAMESPACE/NAME, or -f FILE.');
    if (flags.now !== undefined || flags.container) throw new UsageError('--now and --container go with -f.');
    const detail = await clientFor(flags).explain(pod, flags);
    return show(flags, detail, () => describeVerdict(detail));
  }
  const { explainFile } = await import('../../offline/explain-file.ts');
  const found = (await explainFile(flags.file, { ...flags, warn: printError })).filter(
    ({ verdict }) =>
      (!pod || pod === verdict.name || pod === podName(verdict)) && (!flags.uid || flags.uid === verdict.uid),
  );
  // In a dump of many pods, the healthy ones would bury the rest.
  const isFine = ({ verdict }: (typeof found)[number]) =>
    found.length > 5 && verdict.state === 'ready' && !verdict.risk;
  const fine = found.filter(isFine).length;
  const text = () =>
    [
      ...found
        .filter((each) => !isFine(each))
        .map(({ verdict, history }) => describeVerdict({ ...verdict, history })),
      ...(fine > 0 ? [`${fine} of ${found.length} pods are ready, and are not shown.`] : []),
    ].join('\n\n');
  const wanted = [pod, flags.uid && `with the UID ${flags.uid}`].filter(Boolean).join(' ');
  show(
    flags,
    found.map(({ verdict }) => verdict),
    text,
    wanted ? `The input names no pod ${oneLine(wanted)}.` : 'The input names no pods.',
  );
}
