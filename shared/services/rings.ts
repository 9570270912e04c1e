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
 * Tells sleeping clients of a committed write: marks their subscriptions, and has notify ring their sockets. A client
 * finds the mark when it next asks, so a lost ring costs only time.
 */

const MAX_SUBSCRIPTIONS = 40_000;
const AT_ONCE = 50;
/** A slot is offered again after 1, 2, 4… seconds, since a ticket that was rung may take another, or none. */
const MAX_OFFERS = 6;

export async function ringForPod(deps: Deps, { before, after }: PodWrite) {
  if (!deps.sockets) return;
  const { pods, owners } = deps.store;
  const { verdict, facts } = after;
  const { uid, pool } = verdict;
  const isNews = !isJudged(before) || isNewsOfPod(before, after);
  const jobs = verdict.owner?.kind !== 'Job' ? [] : facts.placeholder ? [uid] : linkedOwnersOf(facts);
  const goals = goalsDecidedBy(before?.verdict, verdict);
  await Promise.all([
    isNews && ring(deps, isJudged(before) ? pods.channel(uid) : pods.named(verdict).channel),
    ...(isNews ? jobs : []).map((job) => ring(deps, owners.channel(job))),
    pool &&
      goals.length > 0 &&
      ring(deps, pods.liveIn(pool).channel, (each) => isInGroup(each, goals, verdict)),
    pool && opensToWork(before?.verdict, verdict) && offerSlots(deps, { type: 'offer', pool, uid, round: 0 }),
  ]);
}

export async function ringForSlots(deps: Deps, before?: SlotsRecord, after?: SlotsRecord) {
  if (!after || leaseCount(after) >= leaseCount(before)) return;
  const { uid } = after.pod;
  await Promise.all([
    leaseCount(after) === 0 && ring(deps, deps.store.slots.channel(uid)),
    offerSlots(deps, { type: 'offer', pool: after.pool, uid, round: 0 }),
  ]);
}

export const ring = (deps: Deps, channel: string, cares: (each: Subscription) => boolean = () => true) =>
  quietly(deps, async () => {
    for (const batch of chunks((await unrung(deps, channel)).filter(cares), AT_ONCE))
      await send(deps, await mark(deps, channel, batch));
  });

/** Rings as many tickets as the pod has free slots, first come first. It reads that pod, and never the pool. */
export const offerSlots = (deps: Deps, { pool: name, uid, round }: Offer) =>
  quietly(deps, async () => {
    const { store, clock } = deps;
    const { channel } = store.tickets.lineOf(name);
    const [pool, line] = [poolNamed(deps.config, name), await unrung(deps, channel)];
    if (!pool || line.length === 0) return;
    const [record, slots] = await Promise.all([store.pods.get(uid), store.slots.get(uid)]);
    if (!isJudged(record) || record.verdict.pool !== name) return;

    const { verdict: pod } = record;
    const next = new Map(
      line
        .flatMap((each) => (each.ticket ? [[each.ticket, each] as const] : []))
        .sort(([a], [b]) => a.number - b.number),
    );
    let offered = 0;
    for (;;) {
      const free = Math.min(AT_ONCE, capOf(pool) - leaseCount(slots) - offered);
      const turns = assignTurns(next.keys(), pod.selectable ? [{ pod, slots: free }] : [], (named) =>
        named === uid ? free : 0,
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
    if (offered === 0 || round + 1 === MAX_OFFERS) return;
    const again = { type: 'offer', pool: name, uid, round: round + 1 } as const;
    await enqueue(deps, 'alerts', again, clock.now() + SECOND * 2 ** round);
  });

/** The write stands, whether or not anyone can be told of it. */
async function quietly({ sockets, log }: Deps, work: () => Promise<void>): Promise<void> {
  if (sockets) await work().catch((error) => log.warn('cannot tell sleeping clients of a change', {}, error));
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
