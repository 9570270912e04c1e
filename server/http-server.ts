import { setMaxListeners } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import type { APIGatewayProxyEventV2, APIGatewayProxyStructuredResultV2 as Reply } from 'aws-lambda';
import type { ApiHandler } from '../functions/api/handler.ts';
import { ApiError, problemReply } from '../functions/api/http/problem.ts';
import { MAX_BODY_BYTES } from '../functions/api/http/request.ts';
import { WAITER_HEADER } from '../shared/contract.ts';
import { isObject, tryParseJson } from '../shared/lib/json.ts';
import { listenOn } from '../shared/lib/listen.ts';
import { readWhole } from '../shared/lib/streams.ts';
import { SECOND, sleep } from '../shared/lib/time.ts';
import { invocation, SERVICE_STOPPING } from '../shared/ports/invocation.ts';
import type { Log } from '../shared/ports/log.ts';

export interface HttpServer {
  url: string;
  /** After `delayMs`, has every waiting request answer, and resolves once all are done or 5 s have passed. */
  close(delayMs?: number): Promise<void>;
}

const MAX_CONNECTIONS = 20_000;
const FINISH_WITHIN = 5 * SECOND;
const REFUSAL_IS_READ_WITHIN = SECOND;

/** Does what API Gateway does: hands each request to the api function as a v2 event. */
export async function listen(handler: ApiHandler, host: string, port: number, log: Log): Promise<HttpServer> {
  /** A client hangs up by closing its connection, so its requests share one signal. A signal is slow to make. */
  const open = new Map<Socket, AbortController>();
  /** A request may outlast its connection, to give back what its client held. */
  const running = new Set<Promise<unknown>>();
  let closing = false;

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const signal = open.get(request.socket)?.signal;
    const body = await readBody(request);
    if (body === TOO_LARGE) return refuseBody(response, signal);
    const reply = await handler(
      toEvent(request, request.method === 'GET' ? undefined : body),
      invocation(signal),
    );
    setHead(response, reply, closing || isOwnFault(reply));
    response.end(reply.body);
  }

  const server = createServer(
    { requestTimeout: 30 * SECOND, headersTimeout: 10 * SECOND, keepAliveTimeout: 65 * SECOND },
    (request, response) => {
      const served = serve(request, response).catch(() => response.destroy());
      running.add(served);
      void served.then(() => running.delete(served));
    },
  );
  server.on('checkContinue', (request, response) => {
    if (!announcesTooMuch(request)) response.writeContinue();
    server.emit('request', request, response);
  });
  server.on('connection', (socket) => {
    const hangUp = new AbortController();
    setMaxListeners(0, hangUp.signal);
    open.set(socket, hangUp);
    socket.on('close', () => {
      open.delete(socket);
      hangUp.abort();
    });
  });
  server.maxConnections = MAX_CONNECTIONS;
  const address = await listenOn(server, host, port);
  server.on('error', (error) => log.warn('cannot accept a connection', {}, error));

  return {
    url: `http://${address}`,
    async close(delayMs = 0) {
      // Meanwhile each answer ends its connection, so that none is closed under a client that is about to use it.
      closing = true;
      if (delayMs > 0) await sleep(delayMs);
      const finished = new AbortController();
      server.close(() => Promise.all(running).then(() => finished.abort()));
      for (const hangUp of open.values()) hangUp.abort(SERVICE_STOPPING);
      await sleep(FINISH_WITHIN, finished.signal);
      server.closeAllConnections();
    },
  };
}

function setHead(response: ServerResponse, { statusCode = 200, headers = {} }: Reply, isLast: boolean): void {
  if (isLast) response.setHeader('connection', 'close');
  for (const [name, value] of Object.entries(headers)) response.setHeader(name, String(value));
  response.statusCode = statusCode;
}

/**
 * A load balancer chooses a replica for each connection, and a client keeps its connection. If this replica alone has
 * lost the database or the cluster, its clients would ask it for ever, unless it hangs up on them.
 */
function isOwnFault({ statusCode = 200, body = '' }: Reply): boolean {
  if (statusCode < 500) return false;
  const problem = tryParseJson(body);
  return !isObject(problem) || problem.code !== 'no-pod-available';
}

const TOO_LARGE = Symbol('too large');

const announcesTooMuch = ({ headers }: IncomingMessage) => Number(headers['content-length']) > MAX_BODY_BYTES;

async function readBody(request: IncomingMessage): Promise<string | undefined | typeof TOO_LARGE> {
  if (announcesTooMuch(request)) return TOO_LARGE;
  if (!request.headers['content-length'] && !request.headers['transfer-encoding']) return undefined;
  const text = await readWhole(request, MAX_BODY_BYTES);
  return text === undefined ? TOO_LARGE : text || undefined;
}

/** The rest is never read, so closing resets the connection. That would cost the client an answer that it has yet to read. */
async function refuseBody(response: ServerResponse, signal: AbortSignal | undefined): Promise<void> {
  const { body = '', ...head } = problemReply(
    new ApiError('body-too-large', 'A body may have 64 KB at most.'),
  );
  setHead(response, head, true);
  response.setHeader('content-length', Buffer.byteLength(body)).flushHeaders();
  response.write(body);
  await sleep(REFUSAL_IS_READ_WITHIN, signal);
  response.destroy();
}

function toEvent(
  { url = '/', method, headers }: IncomingMessage,
  body: string | undefined,
): APIGatewayProxyEventV2 {
  const mark = url.indexOf('?');
  const path = mark < 0 ? url : url.slice(0, mark);
  const event = {
    version: '2.0',
    rawQueryString: mark < 0 ? '' : url.slice(mark + 1),
    headers: {
      host: headers.host,
      origin: headers.origin,
      'sec-fetch-site': headers['sec-fetch-site'],
      authorization: headers.authorization,
      [WAITER_HEADER]: headers[WAITER_HEADER]?.toString(),
    },
    requestContext: { http: { method: method === 'HEAD' ? 'GET' : method, path } },
    body,
    isBase64Encoded: false,
  };
  return event as unknown as APIGatewayProxyEventV2;
}
