import { SECOND, sleep } from '../shared/lib/time.ts';
import { Calls } from './calls.ts';
import type { Flow } from './flow.ts';
import type { Inbound } from './inbound.ts';

/** Tells a gRPC client why it has no pod. */

/** Clients that have had no answer yet retry `unavailable` without showing it, so this stands for an outage of the service too. */
const RESOURCE_EXHAUSTED = 8;
/** What a client makes of a broken connection by itself, so that its rules for retries still apply. */
const UNAVAILABLE = 14;
/** A client makes further calls as it tidies up, and may show the error of any of them. */
const ANSWERS_FOR = 2 * SECOND;

export function followCalls(inbound: Inbound, outbound?: Flow): Calls {
  const calls = new Calls();
  inbound.observe(calls.fromClient);
  outbound?.observe(calls.fromPod);
  return calls;
}

/** For a client that got no pod. */
export async function refuseCalls(inbound: Inbound, message: string): Promise<void> {
  // A refusal may come before the client's first bytes.
  if (inbound.opening.length === 0 && !inbound.hasEnded) await sleep(ANSWERS_FOR, inbound.nextChange());
  if (!inbound.speaksHttp2 || inbound.hasEnded) return;
  followCalls(inbound).failAll(RESOURCE_EXHAUSTED, message, (bytes) => inbound.socket.write(bytes));
  inbound.discard();
  await sleep(ANSWERS_FOR, inbound.leaving());
}

/** For a client that has lost its pod. It first gets all that the pod sent. */
export async function endCalls(
  inbound: Inbound,
  outbound: Flow,
  calls: Calls,
  message: string,
): Promise<void> {
  calls.failAll(UNAVAILABLE, message, (bytes) => outbound.isEnded || outbound.write(bytes));
  await sleep(ANSWERS_FOR, inbound.leaving());
  outbound.end();
}
