import type { DrainedPod } from '../../shared/contract.ts';
import { plural } from '../../shared/lib/text.ts';
import { api } from '../api.ts';
import { Tag } from '../parts/badges.tsx';
import { Note, Panel, Rows } from '../parts/layout.tsx';
import { Loaded } from '../parts/loaded.tsx';
import { PodRow } from '../parts/pod-row.tsx';
import { localTime, sentence } from '../parts/text.ts';
import { pageHref } from '../route.ts';
import { holderName } from './leases.tsx';

const EFFECTS = {
  held: <Tag tone="warn">holds the drain</Tag>,
  interrupted: <Tag tone="bad">would be interrupted</Tag>,
  idle: <Tag>idle</Tag>,
};

function wordsOn({ effect, until, holders }: DrainedPod): string {
  const leased = holders.length > 0 ? `Leased by ${holders.map(holderName).join(', ')}. ` : '';
  if (effect !== 'held') return leased;
  return `${leased}It lets go when its work ends${until ? `, or by ${localTime(until)} at the latest` : ', and its budget sets no limit'}.`;
}

/** What a drain of one node would do. */
export const DrainPlan = ({ node }: { node: string }) => (
  <Panel title="Drain plan" aside="if it were drained now">
    {api.drainPlan({ node }).failure?.status === 404 ? (
      <Note>It has no pod that you may see.</Note>
    ) : (
      <Loaded feed={api.drainPlan({ node })}>
        {({ pods, pools, notKnown }) => (
          <>
            <Rows>
              {pods.map((each) => (
                <PodRow key={each.pod.uid} pod={each.pod} trail={EFFECTS[each.effect]}>
                  {wordsOn(each)}
                </PodRow>
              ))}
            </Rows>
            {pods.length === 0 && <Note>No pool has a living pod there.</Note>}
            {pools.map(({ name, selectable, selectableAfter }) => (
              <Note key={name}>
                Pool <a href={pageHref('pool', name)}>{name}</a> has {plural(selectable, 'selectable pod')},
                and would have {selectableAfter}.
              </Note>
            ))}
            <Note>{notKnown.map(sentence).join(' ')}</Note>
          </>
        )}
      </Loaded>
    )}
  </Panel>
);

/** The pods of a pool that a drain is waiting for. */
export const HeldDrains = ({ pool, limit }: { pool: string; limit: string }) => (
  <Panel title="Held drains" aside={`for ${limit} at most`}>
    <Loaded feed={api.drainPlan({ pool })}>
      {({ pods, notKnown }) => {
        const held = pods.filter(({ effect }) => effect === 'held');
        return (
          <>
            <Rows>
              {held.map(({ pod, ...hold }) => (
                <PodRow
                  key={pod.uid}
                  pod={pod}
                  trail={pod.node && <a href={pageHref('node', pod.node)}>{pod.node}</a>}
                >
                  {wordsOn({ pod, ...hold })}
                </PodRow>
              ))}
            </Rows>
            <Note>
              {held.length === 0 && 'No drain is waiting. '}
              {notKnown.map(sentence).join(' ')}
            </Note>
          </>
        );
      }}
    </Loaded>
  </Panel>
);
