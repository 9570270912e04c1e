import type { Json } from '../../shared/lib/json.ts';
import { isoOrNull, SECOND } from '../../shared/lib/time.ts';
import { type DatedEvent, earliestOf, runsOf } from './date-events.ts';
import { parseAge, parseDate } from './describe-times.ts';
import { conditionsOf, isReady } from './described-conditions.ts';
import { impliedRestarts } from './implied-restarts.ts';
import type { Described, DescribedContainer, DescribedState } from './parse-describe.ts';

/** Builds the Pod that `kubectl describe` printed. */

const given = (value: string | undefined) => (value && !value.startsWith('<') ? value : undefined);

function stateOf(state: DescribedState | undefined, waitingMessage?: string): Json {
  const { name, reason, message, exitCode, startedAt, finishedAt } = state ?? {};
  if (name === 'Waiting') return { waiting: { reason, message: message ?? waitingMessage } };
  if (name === 'Running') return { running: { startedAt: isoOrNull(startedAt) } };
  if (name !== 'Terminated') return {};
  return {
    terminated: {
      reason,
      message,
      exitCode,
      startedAt: isoOrNull(startedAt),
      finishedAt: isoOrNull(finishedAt),
    },
  };
}

/** kubectl leaves out why a container waits, but the kubelet puts the same words in an Event. */
function waitingMessageOf({ name, state }: DescribedContainer, failures: DatedEvent[]): string | undefined {
  if (!/^(CreateContainer(Config)?|RunContainer)Error$/.test(state?.reason ?? '')) return undefined;
  return failures
    .findLast(({ fieldPath }) => !fieldPath || fieldPath.endsWith(`{${name}}`))
    ?.message.slice('Error: '.length);
}

/** Its age is that of the deadline, which is `<invalid>` while the grace period runs. */
function deletionOf({ fields, line }: Described, events: DatedEvent[], now: number): Json {
  const status = fields.get('Status') ?? '';
  if (!status.startsWith('Terminating')) return {};
  const grace = Number(/^(\d{1,9})s/.exec(fields.get('Termination Grace Period') ?? '')?.[1] ?? 30);
  const [, lasts, expires] = /\((?:lasts (\w+)|expires ([^)]+))\)/.exec(status) ?? [];
  const age = parseAge(lasts);
  const stop = events.findLast(
    ({ reason, message, at }) =>
      reason === 'Killing' && message.startsWith('Stopping') && at + grace * SECOND >= now,
  );
  const deadline = expires
    ? parseDate(expires, line)
    : age
      ? now - age.ms
      : (stop?.at ?? now) + grace * SECOND;
  return { deletionTimestamp: isoOrNull(deadline), deletionGracePeriodSeconds: grace };
}

/** `Terminating` hides the phase, and an excerpt may lack it. */
function phaseOf({ fields, containers }: Described): string {
  const status = fields.get('Status');
  if (status && !status.startsWith('Terminating')) return status;
  const hasRun = ({ isInit, state, lastState }: DescribedContainer) =>
    !isInit && (lastState !== undefined || (state !== undefined && state.name !== 'Waiting'));
  return containers.some(hasRun) ? 'Running' : 'Pending';
}

export function podOf(described: Described, ref: Json, events: DatedEvent[], now: number): Json {
  const { fields, containers, startedAt } = described;
  const inits = containers.filter(({ isInit }) => isInit);
  const apps = containers.filter(({ isInit }) => !isInit);
  const failures = events
    .filter(({ reason, message }) => reason === 'Failed' && /^Error: (?!ErrImage|ImagePull)/.test(message))
    .slice(-100);
  const statusOf = (container: DescribedContainer) => ({
    name: container.name,
    image: container.fields.get('Image'),
    state: stateOf(container.state, waitingMessageOf(container, failures)),
    lastState: stateOf(container.lastState),
    ready: isReady(container),
    restartCount: container.fields.get('Restart Count'),
  });
  const status = {
    phase: phaseOf(described),
    reason: fields.get('Reason'),
    message: fields.get('Message'),
    podIP: given(fields.get('IP')),
    startTime: isoOrNull(startedAt),
    conditions: conditionsOf(described, events, now),
    initContainerStatuses: inits.map(statusOf),
    containerStatuses: apps.map(statusOf),
  };

  const [kind, name] = given(fields.get('Controlled By') ?? fields.get('Controllers'))?.split(/[/,]/) ?? [];
  const { restartPolicy, sidecars } = impliedRestarts(status, kind);
  const specOf = (container: DescribedContainer) => ({
    name: container.name,
    image: container.fields.get('Image'),
    restartPolicy: sidecars.has(container.name) ? 'Always' : undefined,
    resources: {
      limits: Object.fromEntries(container.limits),
      requests: Object.fromEntries(container.requests),
    },
  });
  // kubectl prints no creation time, so the first sign of the pod stands for it.
  const createdAt = earliestOf([
    startedAt,
    ...events.map(({ firstAt }) => firstAt),
    ...containers.flatMap(runsOf).map((run) => run.startedAt),
  ]);
  return {
    kind: 'Pod',
    metadata: {
      ...ref,
      creationTimestamp: isoOrNull(createdAt),
      ...deletionOf(described, events, now),
      labels: Object.fromEntries(described.labels),
      annotations: Object.fromEntries(described.annotations),
      ownerReferences: name ? [{ kind, name, controller: true }] : [],
    },
    spec: {
      nodeName: given(fields.get('Node')?.split('/')[0]),
      restartPolicy,
      initContainers: inits.map(specOf),
      containers: described.showsLimits ? apps.map(specOf) : [],
      volumes: described.claims.map((claimName) => ({ persistentVolumeClaim: { claimName } })),
    },
    status,
  };
}
