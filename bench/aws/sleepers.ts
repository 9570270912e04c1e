import { randomUUID } from 'node:crypto';
import { GREET_EVERY } from '../../client/doorbell.ts';
import { AGAIN_HEADER, type Lease, WAITER_HEADER } from '../../shared/contract.ts';
import { noSlots } from '../../shared/domain/leases/entries.ts';
import { forEachLimited } from '../../shared/lib/concurrency.ts';
import { DAY, HOUR, hourOf, MINUTE } from '../../shared/lib/time.ts';
import { editSlots } from '../../shared/services/leases.ts';
import { scaled, type Usage } from './meter.ts';
import type { Stack } from './stack.ts';

/** What a client that sleeps uses in a minute, from its first request on, on a clock that is put forward. */

const LEASES = '/v1/pools/runners/leases';
export const MINUTES = 30;

interface Carried {
  id?: string;
  resume?: string;
  ticket?: string;
}

/** Asks whenever it is told to. Each request finds its caches as old as its sleep, as a lone client would. */
async function minuteOf(stack: Stack, hasSocket: boolean, next: (last: Carried) => string): Promise<Usage> {
  const { meter, clock } = stack;
  // An hour is added up once for all clients, and must not be charged to whichever happens to be waiting then.
  await stack.pass(hourOf(clock.now()) + HOUR + 5 * MINUTE - clock.now());
  const api = stack.rawApi();
  const minutes = hasSocket ? MINUTES : MINUTES / 5;
  const [id, end] = [randomUUID(), clock.now() + minutes * MINUTE];
  let [last, memo, socket]: [Carried, string, string] = [{}, '', ''];
  meter.reset();
  while (clock.now() < end) {
    const [method = '', target = ''] = next(last).split(' ');
    const reply = await api(method, target, { [WAITER_HEADER]: `id=${id}${socket}&${memo}` });
    if (reply.body) last = JSON.parse(reply.body);
    const again = new URLSearchParams(String(reply.headers?.[AGAIN_HEADER] ?? ''));
    if (memo && !again.has('memo')) throw new Error(`the wait ended: ${reply.body}`);
    memo = again.get('memo') ?? '';
    if (hasSocket && !socket && memo) socket = '&socket=bench';
    else await stack.pass(Math.min(Number(again.get('in')), end - clock.now()));
  }
  if (hasSocket) {
    // Connecting is one invocation, and each greeting is one more and two messages.
    const greetings = (minutes * MINUTE) / GREET_EVERY;
    meter.invoked(1 + greetings);
    meter.usage.gateway += 1 + 2 * greetings;
    meter.usage.socketMinutes += minutes;
  }
  const usage = scaled(meter.usage, 1 / minutes);
  if (last.id ?? last.ticket)
    await api('DELETE', last.id ? `/v1/leases/${last.id}` : `/v1/tickets/${last.ticket}`);
  return usage;
}

const resuming = (target: string) => (last: Carried) =>
  `GET ${target}&${last.resume ? `resume=${last.resume}` : 'timeout=0'}`;

/** The pool must allow one lease for each pod. It is full afterwards. */
export async function countSleepers(stack: Stack) {
  const lease = (query: string) => (last: Carried) =>
    last.id ? `PUT /v1/leases/${last.id}?wait=20s` : `POST ${LEASES}${query}`;
  const counts = {
    lease: await minuteOf(stack, true, lease('')),
    pod: await minuteOf(stack, true, resuming('/v1/pods/ci/runner-0/wait?for=stopped')),
    group: await minuteOf(stack, true, resuming('/v1/pools/runners/wait?selector=gang=a&count=9')),
    shortLease: await minuteOf(stack, true, lease('?ttl=60s')),
    polledLease: await minuteOf(stack, false, lease('')),
  };
  await fill(stack);
  const inLine = ({ ticket = '' }: Carried) => `POST ${LEASES}?wait=25s&ticket=${ticket}`;
  return { ...counts, line: await minuteOf(stack, true, inLine) };
}

async function fill(stack: Stack): Promise<void> {
  const deps = stack.container();
  const now = stack.clock.now();
  const holds = { held: { ttl: DAY, grantedAt: now, expiresAt: now + DAY, restarts: 0 } };
  const pods: Lease['pod'][] = [];
  for await (const { id } of deps.store.pods.liveIn('runners').scan()) {
    const verdict = (await deps.store.pods.get(id))?.verdict;
    if (verdict) pods.push(verdict);
  }
  await forEachLimited(pods, 16, ({ uid, namespace, name }) =>
    editSlots(deps, uid, () => ({ leases: holds }), noSlots({ uid, namespace, name }, 'runners')),
  );
}
