import { messageOf } from '../shared/lib/errors.ts';
import { podName } from '../shared/lib/terminal.ts';
import { SECOND } from '../shared/lib/time.ts';
import type { Closing, GatewayContext } from './context.ts';
import { finish } from './ending.ts';
import { followCalls, refuseCalls } from './grpc.ts';
import type { Inbound } from './inbound.ts';
import { keyOf, sourceOf } from './key.ts';
import { relay } from './relay.ts';
import { type ReachedPod, reachPod } from './route.ts';
import { Abandoned, whileWaiting } from './waiting.ts';

/** The life of one connection: find its key, get it a pod, carry its bytes, and log one line. */

interface Report extends Closing {
  key?: string;
  pod?: string;
  waitedMs?: number;
  /** The pods that refused it. */
  passedOver?: string;
}

export async function serveConnection(context: GatewayContext, inbound: Inbound): Promise<void> {
  const { socket } = inbound;
  const { log, metrics } = context;
  const [began, from] = [performance.now(), `${socket.remoteAddress}:${socket.remotePort}`];
  let ms: number | undefined;
  const age = () => Math.round(performance.now() - began);
  metrics.count('gateway_open');
  socket.on('error', () => {});
  socket.on('close', () => {
    ms = age();
    metrics.count('gateway_open', {}, -1);
  });
  const report = await serve(context, inbound, age).finally(() => inbound.close());
  metrics.count('gateway_connections_total', { outcome: report.outcome });
  const traffic = { ms: ms ?? age(), bytesIn: socket.bytesRead, bytesOut: socket.bytesWritten };
  log.info('connection', { from, ...report, clientError: socket.errored?.message, ...traffic });
}

async function serve(context: GatewayContext, inbound: Inbound, age: () => number): Promise<Report> {
  const source = sourceOf(inbound);
  let key: string | undefined;
  try {
    key = await keyOf(inbound, context.flags);
  } catch (error) {
    return { outcome: inbound.hasEnded ? 'left' : 'bad-input', reason: `no key: ${messageOf(error)}` };
  }

  const refusals = new Map<string, string>();
  const soFar = () => ({
    key,
    waitedMs: age(),
    passedOver: Array.from(refusals, ([pod, error]) => `${pod} (${error})`).join(', ') || undefined,
  });
  let route: ReachedPod;
  try {
    route = await whileWaiting(context, inbound, (waiter) =>
      reachPod(context, inbound.socket, { ...waiter, key, source }, refusals),
    );
  } catch (error) {
    const outcome = error instanceof Abandoned ? error.outcome : 'no-pod';
    const report = { outcome, reason: messageOf(error), ...soFar() };
    const refusing = report.passedOver ? ` These pods refused the connection: ${report.passedOver}.` : '';
    if (outcome === 'no-pod' && context.isGrpc())
      await refuseCalls(inbound, `podvigil: ${report.reason}${refusing}`);
    return report;
  }

  keepToLease(inbound, route, context.flags.wait);
  const waited = soFar();
  context.metrics.observe('gateway_wait_seconds', waited.waitedMs / SECOND);
  const calls = context.isGrpc() ? followCalls(inbound, route.outbound) : undefined;
  const end = await finish(context.client, inbound, route, await relay(inbound, route, calls));
  if (!inbound.socket.destroyed) await new Promise((resolve) => inbound.socket.on('close', resolve));
  return { ...end, pod: podName(route.held.lease.pod), ...waited };
}

/** The lease runs out while the client may be dead. If the pod is another's by the time it moves again, it has to wait. */
function keepToLease(inbound: Inbound, { outbound, setInDoubt, whenInLine }: ReachedPod, wait: number): void {
  let deadline: NodeJS.Timeout | undefined;
  const giveUp = () =>
    outbound.socket.destroy(new Error('its lease ran out, and the pod had no room for it again'));
  inbound.onDoubt = setInDoubt;
  whenInLine((isInLine) => {
    for (const flow of [inbound, outbound]) flow.setStopped(isInLine);
    if (isInLine) deadline = setTimeout(giveUp, wait);
    else clearTimeout(deadline);
  });
}
