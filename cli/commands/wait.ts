import type { Client, GroupWait, JobWait, Outcome, PodWait, Verdict } from '../../client/index.ts';
import { outcomeOfPod } from '../../shared/domain/waits.ts';
import { UsageError } from '../../shared/lib/errors.ts';
import { podName, printStatus } from '../../shared/lib/terminal.ts';
import { oneLine } from '../../shared/lib/text.ts';
import { formatDuration, iso } from '../../shared/lib/time.ts';
import { clientFor } from '../client.ts';
import { asNumber, asTime, CliCommand } from '../command.ts';
import { EXIT } from '../exit.ts';
import type { ClientFlags, DirectFlags, PodFilterFlags } from '../flags.ts';
import { clientFlags, directFlags, podFilterFlags } from '../flags.ts';
import { jobLine } from '../output/job.ts';
import { printError, printJson, progressLine, progressReporter } from '../output/terminal.ts';
import { summaryWithHint } from '../output/verdict.ts';

interface Flags extends ClientFlags, DirectFlags, PodFilterFlags {
  for: 'ready' | 'stopped' | 'succeeded' | 'idle';
  job?: string;
  timeout: number;
  pool?: string;
  count?: number;
  uid?: string;
  notUid?: string;
  createdAfter?: number;
}

const EXIT_CODES: Record<Outcome, number> = { met: 0, doomed: EXIT.failure, timeout: EXIT.timeout };

export const waitCommand = new CliCommand(
  'wait [NAMESPACE/NAME]',
  'wait for a pod, a group or a Job, and fail the moment it is doomed',
)
  .examples(
    'podvigil wait ml/train-0 --timeout 20m',
    'podvigil wait ci/runner-0 --for stopped',
    'podvigil wait --pool training -l job=llama --count 8',
    'podvigil wait --job ml/train --for succeeded --timeout 6h',
    'podvigil wait --direct -n ml job/train --for succeeded',
  )
  .with(clientFlags, directFlags, podFilterFlags)
  .choice('--for <goal>', 'what to wait for', ['ready', 'stopped', 'succeeded', 'idle'], 'ready')
  .duration('--timeout <duration>', 'when to give up', '30m')
  .option('--job <namespace/name>', 'wait for a batch Job, through its retries and requeues')
  .option('--pool <pool>', 'wait for a group of this pool')
  .option('--count <count>', 'how many of the group must get there (default: 1)', asNumber(1, 5000))
  .option('--uid <uid>', 'only the pod with this UID')
  .option('--not-uid <uid>', 'pass over the predecessor with this UID')
  .option('--created-after <time>', 'pass over older pods', asTime)
  .action(wait);

const stateLine = (pod: Verdict) =>
  pod.placeholder ? pod.summary : `${podName(pod)} is ${pod.state}. ${pod.summary}`;

type Answer = PodWait | GroupWait | JobWait;

function describe(answer: Answer, name: string | undefined, { count = 1, for: goal }: Flags): string {
  if ('job' in answer) return answer.job ? jobLine(answer.job) : `Job ${name} has not been seen.`;
  if (goal === 'idle')
    return answer.outcome === 'met' ? `No lease holds ${name}.` : `A lease still holds ${name}.`;
  if ('pod' in answer) return answer.pod ? stateLine(answer.pod) : `${name} has not been seen in any pool.`;
  const met = answer.pods.filter(
    (pod) => outcomeOfPod(goal === 'succeeded' ? goal : 'ready', pod) === 'met',
  ).length;
  const hindered = answer.pods.find(({ state, cause }) => state === 'starting' && cause);
  const tally = `${met} of ${count} pods ${goal === 'ready' ? 'are ready' : 'have succeeded'}.`;
  return hindered && answer.outcome !== 'met' ? `${tally} ${stateLine(hindered)}` : tally;
}

function explainDoom(answer: Answer): string | undefined {
  if ('job' in answer) return answer.job ? summaryWithHint(answer.job, jobLine(answer.job)) : undefined;
  const culprit = 'pods' in answer ? answer.pods[0] : answer.pod;
  return culprit ? summaryWithHint(culprit, stateLine(culprit)) : undefined;
}

function checkFlags(pod: string | undefined, flags: Flags): void {
  const { job, pool, count, selector } = flags;
  if ([pod, job, pool].filter(Boolean).length !== 1 || (!pool && (count || selector)))
    throw new UsageError('wait takes either NAMESPACE/NAME, or --pool with -l and --count, or --job.');
  if (!pod && (flags.for === 'stopped' || flags.for === 'idle' || flags.uid || flags.notUid))
    throw new UsageError(
      '--for stopped or idle, --uid and --not-uid are for one pod, not for a group or a Job.',
    );
}

async function wait(pod: string | undefined, flags: Flags, command: CliCommand): Promise<void> {
  if (!flags.direct) {
    checkFlags(pod, flags);
    return waitThrough(clientFor(flags), pod, flags, command);
  }
  if (flags.pool || flags.selector || flags.count || flags.for === 'idle')
    throw new UsageError(
      '--direct waits for one pod or Job. --pool, -l, --count and --for idle need the service.',
    );
  const { directly } = await import('./direct.ts');
  await directly(pod, flags, (client, named) => {
    const asked = { ...flags, job: named.job };
    checkFlags(named.pod, asked);
    return waitThrough(client, named.pod, asked, command);
  });
}

async function waitThrough(
  client: Client,
  pod: string | undefined,
  flags: Flags,
  command: CliCommand,
): Promise<void> {
  const given = pod ?? flags.job;
  const name = given && flags.namespace && !given.includes('/') ? `${flags.namespace}/${given}` : given;
  const progress = flags.job ? progressReporter() : progressLine && progressReporter();
  const options = {
    ...flags,
    createdAfter: flags.createdAfter === undefined ? undefined : iso(flags.createdAfter),
    reconnectFor: command.getOptionValueSource('timeout') === 'cli' ? flags.timeout : 0,
    onWarning: printError,
    onProgress: progress && ((answer: Answer) => progress(describe(answer, name, flags))),
  };
  const ofMany = { ...options, for: flags.for === 'succeeded' ? flags.for : undefined };
  const waiting: Promise<Answer> = !name
    ? client.waitForGroup(flags.pool ?? '', ofMany)
    : flags.job
      ? client.waitForJob(name, ofMany)
      : client.wait(name, options);
  const answer = await waiting.finally(() => progressLine?.(''));

  const standing = oneLine(describe(answer, name, flags));
  if (flags.output === 'json') printJson({ ...answer, resume: undefined });
  if (answer.outcome === 'met') printStatus(standing);
  else if (answer.outcome === 'doomed') printError(explainDoom(answer) ?? standing);
  else if (answer.stale)
    printError(
      `timed out after ${formatDuration(flags.timeout)}: podvigil is out of touch with the cluster, and cannot vouch for any pod.`,
    );
  else printError(`timed out after ${formatDuration(flags.timeout)}. ${standing}`);
  process.exitCode = EXIT_CODES[answer.outcome];
}
