import type { APIGatewayProxyEventV2, APIGatewayProxyStructuredResultV2 as Reply } from 'aws-lambda';
import * as z from 'zod';
import { AGAIN_HEADER, WAITER_HEADER } from '../../../shared/contract.ts';
import { SECOND } from '../../../shared/lib/time.ts';
import type { Invocation } from '../../../shared/ports/invocation.ts';
import type { Deps } from '../../../shared/services/deps.ts';
import { ApiError, problemReply } from '../http/problem.ts';
import { holding } from './hold.ts';
import { NoNews, Sleeper } from './sleeper.ts';
import { newPass } from './socket-handler.ts';
import type { Waiting } from './wait.ts';

/** After its wait a request may still read a pod live and label it, at 3 s each. */
const TIME_TO_FINISH = 8 * SECOND;

const count = z.coerce.number().int().min(0);
const waiterSchema = z.object({
  id: z.string().regex(/^[\w-]{16,64}$/),
  socket: z
    .string()
    .regex(/^[\w=+/-]{1,128}$/)
    .optional(),
  until: count.optional(),
  looks: count.max(2).optional(),
});

/** Runs a route with the way of waiting that its host and its client allow, and tells a client that sleeps when to come back. */
export async function withWaiting(
  deps: Deps,
  { headers }: APIGatewayProxyEventV2,
  context: Invocation,
  run: (waiting: Waiting) => Promise<Reply>,
): Promise<Reply> {
  const { sockets, clock } = deps;
  if (!sockets) return run(holding(context.signal));
  const endsBy = clock.monotonic() + (context.getRemainingTimeInMillis?.() ?? Infinity) - TIME_TO_FINISH;
  const header = headers[WAITER_HEADER];
  if (!header) return run(holding(context.signal, endsBy));

  const waiter = waiterSchema.safeParse(Object.fromEntries(new URLSearchParams(header))).data;
  if (!waiter) throw new ApiError('invalid-request', `The header ${WAITER_HEADER} cannot be read.`);
  const sleeper = new Sleeper(waiter, clock.now(), endsBy);
  const reply = await run(sleeper).catch((error): Reply => {
    if (error instanceof NoNews) return { statusCode: 304, headers: { 'cache-control': 'no-store' } };
    if (error instanceof ApiError && sleeper.advice) return problemReply(error);
    throw error;
  });
  if (!sleeper.advice) return reply;

  const { inMs, until, looks } = sleeper.advice;
  const pass = waiter.socket ? undefined : newPass(await deps.secrets(), clock.now());
  const again = new URLSearchParams({
    in: String(inMs),
    memo: `until=${until}&looks=${looks}`,
    ...(pass && { url: sockets.url, pass }),
  });
  return { ...reply, headers: { ...reply.headers, [AGAIN_HEADER]: again.toString() } };
}
