import { SECOND } from '../shared/lib/time.ts';
import { beginsLikeTls } from './client-hello.ts';
import type { Closing, GatewayContext } from './context.ts';
import { beginsLikeHttp2 } from './http2-frames.ts';
import type { Inbound } from './inbound.ts';
import type { Arrival } from './leases.ts';

/** Most leases come sooner, and their connections are then never spoken to. */
const HOLD_AFTER = SECOND / 2;

export class Abandoned extends Error {
  readonly outcome: Closing['outcome'];

  constructor(outcome: Closing['outcome'], reason: string) {
    super(reason);
    this.outcome = outcome;
  }
}

/** Looks after the client for as long as `work` takes, and ends the work if the client leaves or may not wait. */
export async function whileWaiting<T>(
  context: GatewayContext,
  inbound: Inbound,
  work: (waiter: Pick<Arrival, 'signal' | 'onDelay'>) => Promise<T>,
): Promise<T> {
  const { flags, metrics, isGrpc, inLine } = context;
  const { socket } = inbound;
  const waiting = new AbortController();
  let isSlow = false;
  const attend = () => {
    const bytes = inbound.opening;
    // A client that has sent its request and closed its own side still wants the answer.
    const hasLeft = socket.destroyed || (inbound.hasEnded && (isGrpc() || (isSlow && bytes.length === 0)));
    if (hasLeft) waiting.abort(new Abandoned('left', 'The client left before it had a pod.'));
    else if (isGrpc() && !beginsLikeHttp2(bytes) && !beginsLikeTls(bytes))
      waiting.abort(new Abandoned('bad-input', 'It is neither HTTP/2 nor TLS.'));
    else if (isSlow && isGrpc()) inbound.hold();
  };
  const slowDown = () => {
    isSlow = true;
    attend();
  };
  const timer = setTimeout(slowDown, HOLD_AFTER);
  // The pool's line also has requests that want none of this gateway's pods, so a position in it would say too much.
  const onDelay = () => {
    if (inLine.has(inbound) || inLine.size < flags.maxQueue) {
      inLine.add(inbound);
      slowDown();
    } else waiting.abort(new Abandoned('no-pod', `The gateway's line for pool ${flags.pool} is full.`));
  };
  inbound.onChange = attend;
  metrics.count('gateway_waiting');
  try {
    return await work({ signal: waiting.signal, onDelay });
  } finally {
    metrics.count('gateway_waiting', {}, -1);
    inLine.delete(inbound);
    clearTimeout(timer);
    inbound.onChange = undefined;
  }
}
