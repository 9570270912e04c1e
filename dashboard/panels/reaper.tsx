import type { ReapAnswer } from '../../shared/contract.ts';
import { api, period } from '../api.ts';
import { Ago } from '../parts/ago.tsx';
import { Tag } from '../parts/badges.tsx';
import { Note, Panel } from '../parts/layout.tsx';
import { hasAny, Listed } from '../parts/loaded.tsx';
import { PodRow } from '../parts/pod-row.tsx';
import { sentence } from '../parts/text.ts';
import type { Filters } from '../route.ts';

export function ReapTime({ reap: { decision, dueAt }, pool }: { reap: ReapAnswer; pool: string | null }) {
  if (!dueAt) return <Tag>{decision === 'reaped' ? 'reaped' : 'kept'}</Tag>;
  const isDry = api.pools().data?.pools.find(({ name }) => name === pool)?.reapMode === 'dry-run';
  return (
    <>
      due <Ago at={dueAt} /> {isDry && <Tag>dry run</Tag>}
    </>
  );
}

/** What it deletes next. In full, also what it keeps for good and what it has deleted. */
export function Reaper({
  filters,
  mayOperate,
  inFull,
}: {
  filters: Filters;
  mayOperate: boolean;
  inFull?: boolean;
}) {
  const size = inFull ? 5 : 2;
  const reaped = inFull && api.reaped(filters, size);
  return (
    <Panel title="Reaper" aside="soonest first">
      {mayOperate ? (
        <Listed
          feed={api.reapPlan({ pool: filters.pool, scheduled: inFull ? undefined : 'true' }, size)}
          none="No pod is to be deleted."
        >
          {({ pod, reap }) => (
            <PodRow key={pod.uid} pod={pod} trail={<ReapTime reap={reap} pool={pod.pool} />}>
              {sentence(reap.reason)}
            </PodRow>
          )}
        </Listed>
      ) : (
        <Note>This token may not see the reaper's plan. A pod's own page says when it is to be deleted.</Note>
      )}
      {reaped && hasAny(reaped) && (
        <>
          <h3>Reaped in the last {period(filters.since)}</h3>
          <Listed feed={reaped}>
            {({ at, pod }) => <PodRow key={pod.uid} pod={pod} trail={<Ago at={at} />} />}
          </Listed>
        </>
      )}
    </Panel>
  );
}
