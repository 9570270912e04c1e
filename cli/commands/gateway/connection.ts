import type { Socket } from 'node:net';
import { TLSSocket } from 'node:tls';
import type { Client } from '../../../client/client.ts';
import { isOutage } from '../../../client/errors.ts';
import type { CauseKind } from '../../../shared/contract.ts';
import { messageOf } from '../../../shared/lib/errors.ts';
import { SECOND } from '../../../shared/lib/time.ts';
import { podName } from '../../output/verdict.ts';
import { beginsLikeTls } from './client-hello.ts';
import { failCalls, GRPC_STATUS } from './grpc.ts';
import { beginsLikeHttp2 } from './http2-hold.ts';
import { Inbound } from './inbound.ts';
import { keyOf, sourceOf } from './key.ts';
import type { Caller, GatewayLeases } from './leases.ts';
import type { Address, PodTls } from './pod-socket.ts';
import { connectToPod, watchForSilence } from './pod-socket.ts';
import type { GatewayFlags } from './settings.ts';

/** The life of one connection: find its key, get it a pod, and carry its bytes until either side ends. */

export interface GatewayContext {
  flags: GatewayFlags;
  client: Client;
  leases: GatewayLeases;
  isGrpc(): boolean;
  podTls(): PodTls | undefined;
  onWaiting(change: 1 | -1): void;
}

export interface Report {
  outcome: 'closed' | 'broken' | 'left' | 'no-pod' | 'bad-input';
  /** Why it ended, if that was not in the ordinary way. */
  reason?: string;
  cause?: CauseKind;
  key?: string;
  pod?: string;
  waitedMs?: number;
  /** The pods that refused it. */
  passedOver?: string[];
}

/** Most leases come sooner, and their connections are then never spoken to. */
const HOLD_AFTER = SECOND / 2;
/** A pod that refused is tried again after this long, if there is no other. */
const RETRY_REFUSING_AFTER = 3 * SECOND;
/** A connection often ends this long before Kubernetes reports the death. */
const DEATH_SHOWS_WITHIN = 4 * SECOND;

class Abandoned extends Error {
  readonly outcome: Report['outcome'];

  constructor(outcome: Report['outcome'], reason: string) {
    super(reason);
    this.outcome = outcome;
  }
}

export async function serveConnection(context: GatewayContext, socket: Socket): Promise<Report> {
  const inbound = new Inbound(socket);
  const began = performance.now();
  const passedOver = new Set<string>();
  let key: string | undefined;
  try {
    key = await keyOf(inbound, context.flags);
  } catch (error) {
    return { outcome: inbound.hasEnded ? 'left' : 'bad-input', reason: `no key: ${messageOf(error)}` };
  }
  const soFar = () => ({
    key,
    waitedMs: Math.round(performance.now() - began),
    passedOver: passedOver.size > 0 ? [...passedOver] : undefined,
  });
  try {
    const route = await whileWaiting(context, inbound, (waiter) =>
      reachPod(context, inbound, { ...waiter, key, source: sourceOf(inbound) }, passedOver),
    );
    return { ...soFar(), pod: podName(route.held.lease.pod), ...(await carry(context, inbound, route)) };
  } catch (error) {
    const outcome = error instanceof Abandoned ? error.outcome : 'no-pod';
    const refusing =
      passedOver.size > 0 ? ` These pods refused the connection: ${[...passedOver].join(', ')}.` : '';
    const report = { ...soFar(), outcome, reason: messageOf(error) + refusing };
    if (outcome === 'no-pod' && context.isGrpc() && inbound.speaksHttp2)
      await failCalls(
        inbound,
        isOutage(error) ? GRPC_STATUS.unavailable : GRPC_STATUS.resourceExhausted,
        `podvigil: ${report.reason}`,
      );
    return report;
  }
}

/** Looks after the client for as long as `work` takes, and ends the work if the client leaves. */
async function whileWaiting<T>(
  { flags, isGrpc, onWaiting }: GatewayContext,
  inbound: Inbound,
  work: (waiter: Pick<Caller, 'signal' | 'onQueued'>) => Promise<T>,
): Promise<T> {
  const { socket } = inbound;
  const waiting = new AbortController();
  let isSlow = false;
  const attend = () => {
    const { bytes } = inbound;
    // A client that has sent its request and closed its own side still wants the answer.
    const hasLeft = socket.destroyed || (isSlow && inbound.hasEnded && (bytes.length === 0 || isGrpc()));
    if (hasLeft) waiting.abort(new Abandoned('left', 'The client left before it had a pod.'));
    else if (isGrpc() && !beginsLikeHttp2(bytes) && !beginsLikeTls(bytes))
      waiting.abort(new Abandoned('bad-input', 'It is neither HTTP/2 nor TLS.'));
    else if (isSlow && isGrpc()) inbound.hold();
  };
  const timer = setTimeout(() => {
    isSlow = true;
    attend();
  }, HOLD_AFTER);
  const onQueued = (position: number) => {
    if (position > flags.maxQueue)
      waiting.abort(new Abandoned('no-pod', `Pool ${flags.pool} is full, and so is its line.`));
  };
  for (const event of ['data', 'end', 'close']) socket.on(event, attend);
  onWaiting(1);
  try {
    return await work({ signal: waiting.signal, onQueued });
  } finally {
    onWaiting(-1);
    clearTimeout(timer);
    for (const event of ['data', 'end', 'close']) socket.off(event, attend);
  }
}

type Route = Awaited<ReturnType<GatewayLeases['take']>> & { server: Socket; address: Address };

/** Nothing is sent to a pod before it has accepted, so one that refuses costs the client no byte. */
async function reachPod(
  { flags, leases, podTls }: GatewayContext,
  inbound: Inbound,
  caller: Caller,
  passedOver: Set<string>,
): Promise<Route> {
  const deadline = performance.now() + flags.wait;
  for (let exclude: string[] = []; ; ) {
    const left = Math.max(0, deadline - performance.now());
    const wait = exclude.length > 0 ? Math.min(left, RETRY_REFUSING_AFTER) : left;
    const taken = await leases.take(caller, wait, exclude).catch((error) => {
      if (wait === left || caller.signal.aborted) throw error;
    });
    if (!taken) {
      exclude = [];
      continue;
    }
    const { pod } = taken.held.lease;
    const address = { host: pod.ip ?? '', port: flags.podPort ?? pod.port ?? 0 };
    const server =
      address.host && address.port
        ? await connectToPod(address, inbound.socket, podTls()).catch(messageOf)
        : 'it has no IP or port';
    if (typeof server !== 'string') return { ...taken, server, address };
    await taken.release();
    passedOver.add(`${podName(pod)} (${server})`);
    exclude.push(podName(pod));
  }
}

const reset = (socket: Socket) =>
  socket instanceof TLSSocket || socket.destroyed || socket.writableEnded
    ? socket.destroy()
    : socket.resetAndDestroy();

async function carry(
  { client, isGrpc }: GatewayContext,
  inbound: Inbound,
  { held, release, server, address }: Route,
): Promise<Pick<Report, 'outcome' | 'reason' | 'cause'>> {
  const { socket } = inbound;
  let fault: string | undefined;
  let podEndedFirst = false;
  const closed = [socket, server].map(
    (each) => each.destroyed || new Promise((resolve) => each.once('close', resolve)),
  );
  const resetBoth = () => [socket, server].forEach(reset);
  server.on('error', (error) => {
    fault = messageOf(error);
    resetBoth();
  });
  server.once('end', () => {
    podEndedFirst = !inbound.hasEnded;
  });
  const onClientClose = () => (socket.readableEnded && socket.writableFinished) || reset(server);
  // A health check connects, says nothing and leaves, and the pod may never close its own side.
  const onClientEnd = () => socket.bytesRead === 0 && server.setTimeout(2 * SECOND, resetBoth);
  socket.once('close', onClientClose).once('end', onClientEnd);
  // What a pod sent before it ended in order still reaches a slow client.
  held.signal.addEventListener('abort', () =>
    server.readableEnded && socket.writableLength > 0 ? socket.destroySoon() : resetBoth(),
  );
  watchForSilence(server, address);
  inbound.splice(server);
  if (socket.destroyed || held.signal.aborted) resetBoth();
  else if (socket.readableEnded) onClientEnd();

  await Promise.all(closed);
  const { lease } = held;
  await release();
  if (lease.status === 'broken')
    return { outcome: 'broken', cause: lease.cause?.kind, reason: lease.summary ?? undefined };
  if (!fault && !(podEndedFirst && isGrpc())) return { outcome: 'closed' };
  const answer = await client
    .wait(lease.pod, { for: 'stopped', uid: lease.pod.uid, timeout: DEATH_SHOWS_WITHIN })
    .catch(() => undefined);
  const cause = answer?.pod?.cause?.kind;
  return {
    outcome: fault || cause ? 'broken' : 'closed',
    cause,
    reason: cause ? answer?.pod?.summary : fault,
  };
}
