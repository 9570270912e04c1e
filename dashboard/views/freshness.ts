import type { ServiceStatus } from '../../shared/contract.ts';
import { type Content, h, type View } from '../dom.ts';
import type { Feed } from '../feeds.ts';
import type { Failure } from '../request.ts';
import { notice } from './parts.ts';
import { localTime, relativeTime, sentence } from './time.ts';

/** Two links can break: from the page to the service, and from the service to the cluster. */

function standing({ data, failure }: Feed<ServiceStatus>): [tone: string, word: string] {
  if (failure) return ['bad', 'Offline'];
  if (!data) return ['none', 'Connecting'];
  if (data.caughtUp) return ['good', 'Live'];
  return ['warn', data.observedAt ? 'Stale' : 'Catching up'];
}

export function freshness(status: Feed<ServiceStatus>, now: number): View {
  const [tone, word] = standing(status);
  const observedAt = status.data?.observedAt;
  return h(
    'p',
    { class: 'freshness' },
    h('span', { class: 'tag', 'data-tone': tone, role: 'status' }, word),
    observedAt && h('span', { class: 'seen' }, 'cluster seen ', relativeTime(observedAt, now)),
  );
}

/** Its times are fixed, since a screen reader would read a ticking alert out again each second. */
export function freshnessNotice(
  { data, failure, receivedAt }: Feed<ServiceStatus>,
  outage: Failure | undefined,
): Content {
  if (failure)
    return notice(
      'bad',
      sentence(failure.detail),
      receivedAt !== undefined && `This is how things stood at ${localTime(receivedAt)}. `,
      'Trying again.',
    );
  if (outage)
    return notice('warn', 'Part of this page is out of date.', sentence(outage.detail), ' Trying again.');
  if (!data) return null;
  if (data.caughtUp) {
    const behind = data.behind.map(({ namespace }) => namespace).join(', ');
    return behind && notice('warn', 'podvigil is out of touch with some namespaces:', `${behind}.`);
  }
  if (data.storageFault)
    return notice(
      'bad',
      `podvigil can store nothing: ${data.storageFault}.`,
      'It carries on once there is room.',
    );
  return data.observedAt
    ? notice(
        'warn',
        'podvigil is out of touch with the cluster.',
        `It last matched at ${localTime(data.observedAt)}.`,
      )
    : notice('warn', 'podvigil has not read the cluster yet.', 'If this lasts, run podvigil doctor.');
}
