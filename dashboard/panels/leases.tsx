import type { ComponentChildren } from 'preact';
import type { LeaseListing, PoolSummary } from '../../shared/contract.ts';
import { oneLine } from '../../shared/lib/text.ts';
import { api, MAX_LEASES } from '../api.ts';
import { Ago } from '../parts/ago.tsx';
import { Tag } from '../parts/badges.tsx';
import { Dotted, Note, Panel, Row, Rows } from '../parts/layout.tsx';
import { Loaded, MoreButton } from '../parts/loaded.tsx';
import { fullName } from '../parts/pod-row.tsx';
import { number, sentence } from '../parts/text.ts';
import { podHref } from '../route.ts';

/** Who holds a pool's pods, and who waits for one. */

const TONES = { held: 'good', draining: 'warn', broken: 'bad' } as const;

export const holderName = (holder: string | null): string => oneLine(holder ?? '') || 'an unnamed client';

interface PartProps {
  pool: PoolSummary;
  none: string;
  children: (listing: LeaseListing) => ComponentChildren[];
}

function Part({ pool, none, children }: PartProps) {
  const feed = api.leases(pool);
  return (
    <Loaded feed={feed}>
      {(listing) => {
        const rows = children(listing);
        // One limit cuts both lists, so only the longer can be incomplete.
        const isCut =
          listing.truncated && rows.length >= Math.max(listing.leases.length, listing.waiting.length);
        return (
          <>
            {rows.length > 0 ? <Rows>{rows}</Rows> : <Note>{none}</Note>}
            {isCut &&
              (rows.length < MAX_LEASES ? (
                <MoreButton feed={feed} />
              ) : (
                <Note>Only {number(MAX_LEASES)} are listed.</Note>
              ))}
          </>
        );
      }}
    </Loaded>
  );
}

export const Leases = ({ pool }: { pool: PoolSummary }) => (
  <Panel title="Leases">
    <Part pool={pool} none="No pod is leased.">
      {({ leases }) =>
        leases
          .toSorted((a, b) => Number(a.status === 'held') - Number(b.status === 'held'))
          .map(({ holder, key, status, grantedAt, pod }) => (
            <Row
              key={`${pod.uid} ${grantedAt}`}
              lead={
                <>
                  <b>{holderName(holder)}</b>
                  <Tag tone={TONES[status]}>{status}</Tag>
                </>
              }
              trail={
                <>
                  granted <Ago at={grantedAt} />
                </>
              }
            >
              <p>{status !== 'held' && sentence(pod.risk?.message ?? pod.summary)}</p>
              <p class="whose">
                <Dotted>
                  <a href={podHref(pod)}>{fullName(pod)}</a>
                  {key && `key ${oneLine(key)}`}
                </Dotted>
              </p>
            </Row>
          ))
      }
    </Part>
  </Panel>
);

export const Line = ({ pool }: { pool: PoolSummary }) => (
  <Panel title="The line" aside="first come, first served">
    <Part pool={pool} none="Nobody is waiting.">
      {({ waiting }) =>
        waiting.map(({ holder, since }, ahead) => (
          <Row
            key={ahead}
            lead={
              <>
                {ahead + 1}. <b>{holderName(holder)}</b>
              </>
            }
            trail={
              <>
                asked <Ago at={since} />
              </>
            }
          />
        ))
      }
    </Part>
  </Panel>
);
