import type { Socket } from 'node:net';
import { isOutage } from '../client/errors.ts';
import { messageOf } from '../shared/lib/errors.ts';
import { podName } from '../shared/lib/terminal.ts';
import { SECOND } from '../shared/lib/time.ts';
import type { GatewayContext } from './context.ts';
import type { Flow } from './flow.ts';
import type { Arrival, TakenLease } from './leases.ts';
import { connectToPod } from './pod-socket.ts';
import type { Endpoint } from './silence.ts';

/** A pod that refused is tried again after this long, if there is no other. */
const RETRY_REFUSING_AFTER = 3 * SECOND;

export interface ReachedPod extends TakenLease {
  /** What the pod sends. */
  outbound: Flow;
  address: Endpoint;
}

/**
 * Leases pods until one accepts a connection. Nothing is sent before that, so one that refuses costs the client no
 * byte. Those are noted in `passedOver`, each with its error.
 */
export async function reachPod(
  { flags, leases, podTls }: GatewayContext,
  client: Socket,
  caller: Arrival,
  passedOver: Map<string, string>,
): Promise<ReachedPod> {
  const deadline = performance.now() + flags.wait;
  for (let exclude: string[] = []; ; ) {
    const left = Math.max(0, deadline - performance.now());
    const wait = exclude.length > 0 ? Math.min(left, RETRY_REFUSING_AFTER) : left;
    const taken = await leases.take(caller, wait, exclude).catch((error) => {
      if (wait === left || caller.signal.aborted) throw error;
      // A ticket gets its place back only while the pod that it was given is excluded, so the service must see that first.
      if (!isOutage(error)) exclude = [];
    });
    if (!taken) continue;
    const { pod } = taken.held.lease;
    const address = { host: pod.ip ?? '', port: flags.podPort ?? pod.port ?? 0 };
    const outbound =
      address.host && address.port
        ? await connectToPod(address, client, podTls()).catch(messageOf)
        : 'it has no IP or port';
    if (typeof outbound !== 'string' && !caller.signal.aborted) return { ...taken, outbound, address };
    if (typeof outbound === 'string') passedOver.set(podName(pod), outbound);
    else outbound.close();
    await taken.release();
    caller.signal.throwIfAborted();
    exclude.push(podName(pod));
  }
}
