import { projectEventBody, REJECTION, tellsOfEnding } from '../../shared/domain/facts/project-event.ts';
import type { KubeEvent } from '../../shared/domain/snapshots/types.ts';
import type { Json } from '../../shared/lib/json.ts';
import { iso, isoOrNull, MINUTE } from '../../shared/lib/time.ts';
import { earliestOf, latestOf } from './date-events.ts';
import type { PodRow } from './parse-lines.ts';

/** Builds the least Pod for which kubectl would print a row, or the cluster write some Events. */

/** The kubelet repeats a lasting complaint about every five minutes. */
const COMPLAINT_LASTS = 15 * MINUTE;

const POD_FAILURE = /^(Failed|Evicted|DeadlineExceeded|Preempting|Shutdown|Terminated)$/;
const EXIT =
  /^(Completed|Error|OOMKilled|StartError|ContainerCannotRun|ContainerStatusUnknown|(ExitCode|Signal):\d+)$/;
const PROBE_KILL = /^Killing .*(failed \w+ probe|PostStartHook)/;

/** The Event behind each reason for which a container waits, and the Event that shows the wait to be over. */
const WAITS: [status: string, says: RegExp, endsAt: RegExp][] = [
  ['InvalidImageName', /^InspectFailed /, /^Pulled$/],
  ['ErrImageNeverPull', /^ErrImageNeverPull /, /^Pulled$/],
  ['ErrImagePull', /^Failed Failed to pull/, /^Pulled$/],
  [
    'ImagePullBackOff',
    /^BackOff Back-off pulling|^Failed Error: (ErrImagePull|ImagePullBackOff)/,
    /^Pulled$/,
  ],
  [
    'CreateContainerConfigError',
    /^Failed Error: .*(secret|configmap|runAsNonRoot|couldn't find key)/i,
    /^Started$/,
  ],
  ['RunContainerError', /^Failed Error: (?!ErrImage|ImagePull)/, /^Started$/],
  ['CrashLoopBackOff', /^BackOff Back-off restarting/, /^$/],
];

const saying = (events: KubeEvent[], pattern: RegExp) =>
  events.findLast(({ reason, message }) => pattern.test(`${reason} ${message}`));

/** Undefined for a pod that has started and shows nothing wrong, since no Event says whether it is ready. */
function rowFrom(events: KubeEvent[], now: number): PodRow | undefined {
  const lastAt = events.at(-1)?.at ?? now;
  const recent = events.filter(({ at }) => at >= lastAt - COMPLAINT_LASTS);
  const started = saying(events, /^Started /);
  const stop = saying(recent, /^Killing Stopping/);
  const ending = recent.findLast(
    (event) => tellsOfEnding(event) && !/^(NodeNotReady|ScaleDownFailed|FailedPost)/.test(event.reason),
  );
  const isOver = (event: KubeEvent | undefined) => event && event.at >= (started?.at ?? 0);
  if (ending && isOver(ending) && !ending.message.startsWith('Cancelling')) {
    const isKubelets = POD_FAILURE.test(ending.reason) || REJECTION.test(ending.reason);
    return isKubelets && !ending.message.startsWith('Evicted pod')
      ? { status: ending.reason }
      : { status: 'Terminating', disruption: ending };
  }
  if (isOver(stop))
    return saying(recent, /^Unhealthy (Liveness|Startup)/)
      ? { status: 'Error' }
      : { status: 'Terminating', disruption: stop };

  const [status] =
    WAITS.find(([, says, endsAt]) => {
      const event = saying(recent, says);
      return event && !events.some(({ reason, at }) => endsAt.test(reason) && at > event.at);
    }) ?? [];
  if (status) return { status };
  if (saying(recent, PROBE_KILL)) return { status: 'Error', restarts: 1 };
  const complaint = saying(recent, /^(Unhealthy|NodeNotReady) /);
  if (complaint && complaint.at >= now - COMPLAINT_LASTS) return { status: 'Running' };
  // The kubelet may have dropped the Event of the start, or it has expired.
  if (
    complaint ||
    isOver(saying(recent, /^(Started|Created) /)) ||
    !saying(recent, /^(Failed|Schedul|Pulling|Network|Nominated|\w*Trigger|\w*Unsched)/)
  )
    return undefined;
  const hasNode = saying(events, /^(Scheduled|Pull|Network|Failed(Mount|Map|Attach|Create|Prepare))/);
  return { status: hasNode ? 'ContainerCreating' : 'Pending' };
}

function containerOf(
  status: string,
  row: PodRow,
  events: KubeEvent[],
  since: number | undefined,
  now: number,
): Json {
  const isPull = /Image/.test(status);
  const says = WAITS.find(
    ([reason]) =>
      reason ===
      (status === 'ImagePullBackOff'
        ? 'ErrImagePull'
        : status.replace(/^CreateContainerError$/, 'RunContainerError')),
  );
  const event =
    says && (saying(events, says[1]) ?? (isPull ? saying(events, /^BackOff Back-off pulling/) : undefined));
  const kill = saying(events, PROBE_KILL) ?? saying(events, /^Killing /);
  const end = { finishedAt: isoOrNull(kill?.at ?? (row.restarted && now - row.restarted.ms)) };
  const [, how, code] = /^(ExitCode|Signal):(\d+)$/.exec(status) ?? [];
  const exitCode = how ? Number(code) + (how === 'Signal' ? 128 : 0) : undefined;
  const message = event?.message.replace(/^Error: /, '');
  return {
    name: (event ?? events.findLast(({ container }) => container))?.container ?? 'unnamed',
    image: isPull ? message?.match(/image (?:tag )?"([^"]+)"/)?.[1] : undefined,
    ready: status === 'Running' && row.ready !== undefined && row.ready === row.total,
    restartCount: row.restarts,
    lastState: status === 'CrashLoopBackOff' ? { terminated: end } : {},
    state: EXIT.test(status)
      ? {
          terminated: {
            ...end,
            reason: how ? 'Error' : status,
            exitCode: status === 'Completed' ? 0 : exitCode,
          },
        }
      : /^(Running|NotReady|Terminating|Unknown|NodeLost|\d+\/\d+)$/.test(status)
        ? { running: { startedAt: isoOrNull(since) } }
        : { waiting: { reason: status, message } },
  };
}

function finalPhaseOf({ status, ready, restarts = 0 }: PodRow): string | undefined {
  if (status === 'Unknown' || status === 'NodeLost') return 'Unknown';
  if (status === 'ContainerStatusUnknown') return 'Failed';
  // A container that keeps exiting with code 0 shows as Completed between its runs.
  return status === 'Completed' && !ready && restarts < 3 ? 'Succeeded' : undefined;
}

function statusOf(row: PodRow, events: KubeEvent[], createdAt: number | undefined, now: number): Json {
  const status = row.status.replace(/^Init:/, '');
  const condition = (type: string, holds: boolean, at?: number, detail?: Json) => ({
    type,
    status: holds ? 'True' : 'False',
    lastTransitionTime: isoOrNull(at),
    ...detail,
  });
  if (POD_FAILURE.test(status) || REJECTION.test(status)) {
    const message = events.findLast(({ reason }) => reason === status)?.message;
    return { phase: 'Failed', reason: status === 'Failed' ? undefined : status, message };
  }
  if (status === 'SchedulingGated')
    return {
      phase: 'Pending',
      conditions: [condition('PodScheduled', false, createdAt, { reason: status })],
    };
  if (status === 'Pending') return { phase: 'Pending' };

  const container = containerOf(status, row, events, createdAt, now);
  const scheduled = condition('PodScheduled', true, saying(events, /^Scheduled /)?.at ?? createdAt);
  if (status !== row.status)
    return { phase: 'Pending', conditions: [scheduled], initContainerStatuses: [container] };
  const hasRun = /^(Running|NotReady|Terminating|CrashLoopBackOff)$/.test(status) || EXIT.test(status);
  // Nothing shows whether an older pod that runs was ever ready, so it is not called stuck.
  const isYoung = now - (createdAt ?? 0) < 10 * MINUTE && !row.restarts && !saying(events, /^Unhealthy /);
  const { reason, message } = row.disruption ?? {};
  const running = { name: 'other', ready: true, state: { running: {} } };
  return {
    phase: finalPhaseOf(row) ?? (hasRun ? 'Running' : 'Pending'),
    podIP: row.ip,
    startTime: isoOrNull(createdAt),
    conditions: [
      scheduled,
      condition('Ready', container.ready === true, hasRun && !isYoung && !container.ready ? now : createdAt, {
        message:
          saying(events, /^(Unhealthy|NodeNotReady) /)?.message ??
          (row.total ? `${row.ready} of ${row.total} containers are ready` : undefined),
      }),
      ...(row.disruption ? [condition('DisruptionTarget', true, undefined, { reason, message })] : []),
    ],
    containerStatuses: EXIT.test(status) && row.ready ? [container, running] : [container],
  };
}

/** `rawEvents` are the pod's own. Undefined if they alone do not show how it stands. */
export function glimpsedPod(
  ref: Json,
  given: PodRow | undefined,
  rawEvents: Json[],
  now: number,
): Json | undefined {
  const events = rawEvents.map((raw) => projectEventBody(raw, [])).sort((a, b) => a.at - b.at);
  const implied = given ? undefined : rowFrom(events, now);
  const starts = latestOf(
    rawEvents.map(({ reason, count }) => (/^(Started|Created)$/.test(String(reason)) ? Number(count) : 1)),
  );
  const row = given ?? (implied && { restarts: (starts ?? 1) - 1, ...implied });
  if (!row) return undefined;
  const createdAt = earliestOf([row.age && now - row.age.ms, ...events.map(({ firstAt }) => firstAt)]);
  return {
    kind: 'Pod',
    metadata: {
      ...ref,
      creationTimestamp: isoOrNull(createdAt),
      deletionTimestamp: row.status === 'Terminating' && !row.disruption ? iso(now) : undefined,
    },
    spec: {
      nodeName: row.node ?? events.findLast(({ node }) => node)?.node,
      restartPolicy: row.restarts || row.status.endsWith('CrashLoopBackOff') ? 'Always' : 'Never',
    },
    status: statusOf(row, events, createdAt, now),
  };
}
