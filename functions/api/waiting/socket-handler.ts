import type { APIGatewayProxyStructuredResultV2 as Reply } from 'aws-lambda';
import { SOCKET_PROTOCOL, type SocketMessage } from '../../../shared/contract.ts';
import type { Deps } from '../../../shared/services/deps.ts';
import { isValidPass } from './pass.ts';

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
