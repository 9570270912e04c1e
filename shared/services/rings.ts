import type { Verdict } from '../contract.ts';
import { capOf, leaseCount } from '../domain/leases/entries.ts';
import { assignTurns } from '../domain/leases/line.ts';
import { goalsDecidedBy, isInGroup, isNewsOfPod, opensToWork } from '../domain/news.ts';
import { linkedOwnersOf } from '../domain/owners/links.ts';
import type { SlotsRecord } from '../domain/records/lease.ts';
import type { PodWrite } from '../domain/records/pod.ts';
import { isJudged } from '../domain/records/pod.ts';
import type { Subscription } from '../domain/records/subscription.ts';
import { poolNamed } from '../domain/settings/pools.ts';
import { chunks } from '../lib/concurrency.ts';
import { SECOND } from '../lib/time.ts';
import type { Offer } from '../ports/queue.ts';
import type { Deps } from './deps.ts';
import { enqueue } from './tasks.ts';

/**
 * Tells sleeping clients of a write: marks their subscriptions, and has notify ring their sockets.
 *
 * Most clients look in full at each request, so they are rung after the write, and a lost ring costs a minute at most.
 * One that waits on a whole pool looks only when it is marked. It is rung before the write, so that a crash repeats the
 * ring. It reads through an index that lags, and so looks again a second later, and once more at its next request.
 */

const MAX_SUBSCRIPTIONS = 40_000;
const AT_ONCE = 50;
/** A slot is offered again after 1, 2, 4… seconds, since a ticket that was rung may take another, or none. */
const MAX_OFFERS = 6;

export async function ringForPod(deps: Deps, { before, after }: PodWrite) {
  if (!deps.sockets) return;
  const { pods, owners } = deps.store;
  const { verdict, facts } = after;
  const { uid } = verdict;
  const isNews = !isJudged(before) || isNewsOfPod(before, after);
  const jobs = verdict.owner?.kind !== 'Job' ? [] : facts.placeholder ? [uid] : linkedOwnersOf(facts);
  await Promise.all([
    isNews && ring(deps, isJudged(before) ? pods.channel(uid) : pods.named(verdict).channel),
    ...(isNews ? jobs : []).map((job) => ring(deps, owners.channel(job))),
  ]);
}

export async function ringForPool(deps: Deps, { before, after: { verdict } }: PodWrite) {
  const { uid, pool } = verdict;
  if (!deps.sockets || !pool) return;
  const goals = goalsDecidedBy(before?.verdict, verdict);
  await Promise.all([
    goals.length > 0 &&
      ringThose(deps, deps.store.pods.liveIn(pool).channel, (each) => isInGroup(each, goals, verdict)),
    opensToWork(before?.verdict, verdict) && offerAhead(deps, pool, uid, { pod: verdict }),
  ]);
}

/** For a write that is made, and stands whether or not anyone can be told of it. */
export async function ring(deps: Deps, channel: string): Promise<void> {
  if (!deps.sockets) return;
  await ringThose(deps, channel, () => true).catch((error) =>
    deps.log.warn('cannot tell sleeping clients of a change', {}, error),
  );
}

async function ringThose(deps: Deps, channel: string, cares: (each: Subscription) => boolean) {
  for (const batch of chunks((await unrung(deps, channel)).filter(cares), AT_ONCE))
    await send(deps, await mark(deps, channel, batch));
}

/** What is about to be written. */
interface Coming {
  pod?: Verdict;
  slots?: SlotsRecord;
}

/** A release is not repeated, so it must not fail for this. The next round then makes the offer. */
export async function offerAhead(deps: Deps, pool: string, uid: string, coming: Coming): Promise<void> {
  const offer = { type: 'offer', pool, uid, round: 0 } as const;
  if (!deps.sockets) return;
  await offerSlots(deps, offer, coming).catch((error) => {
    deps.log.warn('cannot offer a free slot to sleeping clients', { pool }, error);
    return offerAgain(deps, offer);
  });
}

const offerAgain = (deps: Deps, offer: Offer) =>
  enqueue(deps, 'alerts', { ...offer, round: offer.round + 1 }, deps.clock.now() + SECOND * 2 ** offer.round);

/** Rings as many tickets as the pod has free slots, first come first. It reads that pod, and never the pool. */
export async function offerSlots(deps: Deps, offer: Offer, coming: Coming = {}): Promise<void> {
  const { pool: name, uid, round } = offer;
  const { store, clock } = deps;
  const { channel } = store.tickets.lineOf(name);
  const [pool, line] = [poolNamed(deps.config, name), await unrung(deps, channel)];
  if (!pool || line.length === 0) return;
  const [pod, slots] = await Promise.all([
    coming.pod ?? store.pods.get(uid).then((record) => record?.verdict),
    coming.slots ?? store.slots.get(uid),
  ]);

  const next = new Map(
    line
      .flatMap((each) => (each.ticket ? [[each.ticket, each] as const] : []))
      .sort(([a], [b]) => a.number - b.number),
  );
  let offered = 0;
  for (;;) {
    const free = Math.min(AT_ONCE, capOf(pool) - leaseCount(slots) - offered);
    const turns = assignTurns(
      next.keys(),
      pod?.selectable && pod.pool === name ? [{ pod, slots: free }] : [],
      (named) => (named === uid ? free : 0),
    );
    if (turns.length === 0) break;
    const chosen = turns.flatMap(({ ticket }) => next.get(ticket) ?? []);
    for (const { ticket } of turns) next.delete(ticket);
    // Of two pods that are freed together, only one marks the first ticket, and the other goes on to the second.
    const marked = await mark(deps, channel, chosen);
    const tickets = await store.tickets.getEach(marked.flatMap(({ ticket }) => ticket?.id ?? []));
    const waiting = marked.filter((each) => {
      const ticket = tickets.get(each.ticket?.id ?? '');
      return ticket && !ticket.ended && ticket.activeUntil > clock.now();
    });
    await send(deps, waiting);
    offered += waiting.length;
  }
  // The first round comes before its write, and so may have missed another that is under way.
  if (round === 0 || (offered > 0 && round + 1 < MAX_OFFERS)) await offerAgain(deps, offer);
}

async function unrung({ store }: Deps, channel: string): Promise<Subscription[]> {
  const found: Subscription[] = [];
  for await (const each of store.topics.of(channel))
    if (!each.rung && found.push(each) === MAX_SUBSCRIPTIONS) break;
  return found;
}

/** Returns those that no other writer marked first. */
async function mark({ store }: Deps, channel: string, batch: Subscription[]): Promise<Subscription[]> {
  const edits = batch.map((each) =>
    store.topics.update(channel, each, (own) => (own && !own.rung ? { ...own, rung: true } : undefined)),
  );
  return (await Promise.all(edits)).flatMap(({ before, after }) => (after && after !== before ? after : []));
}

async function send(deps: Deps, marked: Subscription[]): Promise<void> {
  const to = marked.flatMap(({ socket, waiter }) => (socket ? { socket, waiter } : []));
  if (to.length > 0) await enqueue(deps, 'alerts', { type: 'ring', to });
}
