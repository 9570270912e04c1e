import type { ServiceStatus } from '../../shared/contract.ts';
import { type Feed, outage } from '../feeds.ts';
import { Notice } from '../parts/layout.tsx';
import { localTime, sentence } from '../parts/text.ts';

/** Two links can break: from the page to the service, and from the service to the cluster. */

interface Props {
  status: Feed<ServiceStatus>;
}

function standing({ data, failure }: Props['status']): [tone: string, word: string] {
  if (failure) return ['bad', 'Offline'];
  if (!data) return ['none', 'Connecting'];
  if (data.caughtUp) return ['good', 'Live'];
  return ['warn', data.observedAt ? 'Stale' : 'Catching up'];
}

export function Freshness({ status }: Props) {
  const [tone, word] = standing(status);
  const seenAt = status.data?.observedAt;
  return (
    <span
      class="tag"
      data-tone={tone}
      role="status"
      title={seenAt ? `The cluster was last seen at ${localTime(seenAt)}` : ''}
    >
      {word}
    </span>
  );
}

/** Its times are fixed, since a screen reader would read a ticking alert out again each second. */
export function FreshnessNotice({ status: { data, failure } }: Props) {
  if (failure)
    return (
      <Notice tone="bad" title={sentence(failure.detail)}>
        {data && `This is how things stood at ${localTime(data.now)}. `}Trying again.
      </Notice>
    );
  const partly = outage();
  if (partly)
    return <Notice title="Part of this page is out of date.">{sentence(partly.detail)} Trying again.</Notice>;
  if (!data) return null;
  if (data.caughtUp) {
    const behind = data.behind.map(({ namespace }) => namespace).join(', ');
    return behind ? <Notice title="podvigil is out of touch with some namespaces:">{behind}.</Notice> : null;
  }
  if (data.storageFault)
    return (
      <Notice tone="bad" title={`podvigil can store nothing: ${data.storageFault}.`}>
        It carries on once there is room.
      </Notice>
    );
  return data.observedAt ? (
    <Notice title="podvigil is out of touch with the cluster.">
      It last matched at {localTime(data.observedAt)}.
    </Notice>
  ) : (
    <Notice title="podvigil has not read the cluster yet.">If this lasts, run podvigil doctor.</Notice>
  );
}
