import { createHmac, timingSafeEqual } from 'node:crypto';
import type { APIGatewayProxyStructuredResultV2 as Reply } from 'aws-lambda';
import { SOCKET_PROTOCOL, type SocketMessage } from '../../../shared/contract.ts';
import type { Variables } from '../../../shared/domain/settings/variables.ts';
import { MINUTE } from '../../../shared/lib/time.ts';
import type { Deps } from '../../../shared/services/deps.ts';

export interface SocketEvent {
  requestContext: { eventType: string; connectionId: string };
  headers?: Record<string, string | undefined>;
}

export const isSocketEvent = (event: { requestContext: object }): event is SocketEvent =>
  'connectionId' in event.requestContext;

/**
 * Admits a socket that has a pass, and answers any message with the socket's id. It stores nothing: only an authorised
 * HTTP request subscribes, and subscriptions expire, so `$disconnect` is not needed.
 */
export async function answerSocket(
  deps: Deps,
  { requestContext, headers = {} }: SocketEvent,
): Promise<Reply> {
  const { eventType, connectionId: socket } = requestContext;
  if (eventType !== 'CONNECT')
    return { statusCode: 200, body: JSON.stringify({ socket } satisfies SocketMessage) };
  const [, offered = ''] =
    Object.entries(headers).find(([name]) => /^sec-websocket-protocol$/i.test(name)) ?? [];
  const pass = offered.split(',').at(-1)?.trim() ?? '';
  return isValidPass(pass, await deps.secrets(), deps.clock.now())
    ? { statusCode: 200, headers: { 'Sec-WebSocket-Protocol': SOCKET_PROTOCOL } }
    : { statusCode: 401 };
}

/** A pass opens a socket, and nothing else. It is signed with the operator's token, so the stack needs no other key. */

const LASTS = MINUTE;

function sign({ PODVIGIL_TOKEN: token }: Variables, expiresAt: number): string | undefined {
  const key = token?.trim();
  return key && `${expiresAt}.${createHmac('sha256', key).update(`socket ${expiresAt}`).digest('hex')}`;
}

export const newPass = (secrets: Variables, now: number): string | undefined =>
  sign(secrets, Math.round(now) + LASTS);

function isValidPass(pass: string, secrets: Variables, now: number): boolean {
  const expiresAt = Number.parseInt(pass, 10);
  const [given, expected] = [Buffer.from(pass), Buffer.from(sign(secrets, expiresAt) ?? '')];
  return expiresAt > now && given.length === expected.length && timingSafeEqual(given, expected);
}
