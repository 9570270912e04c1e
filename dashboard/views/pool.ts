import type {
  LeaseListing,
  ListedLease,
  PoolSummary,
  ServiceStatus,
  Verdict,
} from '../../shared/contract.ts';
import { oneLine } from '../../shared/lib/text.ts';
import { api, MAX_LEASES } from '../api.ts';
import { type Content, h, type View } from '../dom.ts';
import { brakes } from './brakes.ts';
import { isEmpty, listedIfAny, loaded, moreButton } from './loaded.ts';
import {
  code,
  columns,
  empty,
  figure,
  figures,
  note,
  number,
  panel,
  row,
  rows,
  separated,
  tag,
} from './parts.ts';
import { podLink, podRow, whoseWork } from './pod-row.ts';
import { poolMatch, poolPods } from './pool-panel.ts';
import { reaper } from './reaper.ts';
import { relativeTime, sentence } from './time.ts';

/** A pool's page: who holds its pods, who waits for one, and which drains they hold up. */

const LEASE_TONES = { held: 'good', draining: 'warn', broken: 'bad' } as const;
const BUSY = 'podvigil.dev/busy=true';

const holderName = (holder: string | null) => h('b', {}, holder ? oneLine(holder) : 'unnamed');

function demandFigures(pool: PoolSummary): View {
  const demand = api.demand(pool).data;
  return figures(
    figure('Leases', demand && number(demand.leases)),
    figure('Waiting', demand && number(demand.waiting)),
    figure('Selectable pods', demand && number(demand.selectable)),
    figure('Desired pods', demand && number(demand.desiredPods)),
  );
}

const leaseRow = ({ holder, key, status, grantedAt, pod }: ListedLease, now: number) =>
  row(
    `${pod.uid} ${grantedAt}`,
    [tag(status, LEASE_TONES[status]), holderName(holder), 'on', podLink(pod)],
    ['granted ', relativeTime(grantedAt, now)],
    status !== 'held' && sentence(pod.risk?.message ?? pod.summary),
    separated([key && `key ${oneLine(key)}`, whoseWork(pod)]),
  );

function leasesAndQueue(pool: PoolSummary, now: number): Content {
  const feed = api.leases(pool);
  const list = (toRows: (listing: LeaseListing) => View[], none: string) =>
    loaded(feed, (listing) => {
      const items = toRows(listing);
      // One limit cuts both lists, so only the longer can be incomplete.
      const isCut =
        listing.truncated && items.length >= Math.max(listing.leases.length, listing.waiting.length);
      return [
        items.length > 0 ? rows(items) : note(none),
        isCut &&
          (items.length < MAX_LEASES ? moreButton(feed) : note(`Only ${number(MAX_LEASES)} are listed.`)),
      ];
    });
  return [
    panel(
      'Leases',
      null,
      list(({ leases }) => leases.map((lease) => leaseRow(lease, now)), 'No pod is leased.'),
    ),
    panel(
      'Queue',
      'first come, first served',
      list(
        ({ waiting }) =>
          waiting.map(({ holder, since }, index) =>
            row(`${index}`, [`${index + 1}.`, holderName(holder)], ['asked ', relativeTime(since, now)]),
          ),
        'Nobody is waiting.',
      ),
    ),
  ];
}

function heldDrains({ name, holdDrains }: PoolSummary, now: number): View {
  if (!holdDrains)
    return panel(
      'Held drains',
      null,
      note('This pool holds no drains, since it does not set ', code('holdDrains'), '.'),
    );
  const busy = (atRisk: boolean) => api.pods({ pool: name, selector: BUSY, atRisk: `${atRisk}` }, 8);
  const [atRisk, safe] = [busy(true), busy(false)];
  const toRow = (pod: Verdict) => podRow(pod, now, pod.node && `on ${pod.node}`, pod.risk?.message ?? '');
  return panel(
    'Held drains',
    `for ${holdDrains} at most`,
    isEmpty(atRisk) && isEmpty(safe) && note('No pod is busy, so a drain would not wait.'),
    listedIfAny('Busy on a node at risk', atRisk, toRow),
    listedIfAny('Busy, and would hold a drain', safe, toRow),
  );
}

export const noSuchPool = (name: string, pools: PoolSummary[]): View =>
  empty(
    `There is no pool named ${oneLine(name)}`,
    pools.length > 0 && `You can see these: ${pools.map((pool) => pool.name).join(', ')}.`,
  );

export const poolPage = (name: string, status: ServiceStatus, now: number): Content =>
  loaded(api.pools(), ({ pools, mayOperate }) => {
    const pool = pools.find((each) => each.name === name);
    if (!pool) return noSuchPool(name, pools);
    const scene = { filters: { pool: name }, pools: [pool], status, now };
    return [
      h('h1', {}, `Pool ${name}`),
      brakes(scene),
      demandFigures(pool),
      columns(
        [panel('Pods', poolMatch(pool), poolPods(pool, scene.filters)), leasesAndQueue(pool, now)],
        [heldDrains(pool, now), mayOperate && reaper(scene, { withKept: true })],
      ),
    ];
  });
