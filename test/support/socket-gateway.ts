import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { WebSocketServer } from 'ws';
import { MINUTE } from '../../shared/lib/time.ts';
import { systemClock } from '../../shared/ports/clock.ts';

const LIMITS = { idle: 10 * MINUTE, life: 120 * MINUTE, frame: 32 * 1024, message: 128 * 1024 };

/**
 * API Gateway's WebSocket API, with its documented limits. It hands `$connect` and messages to `invoke`, answers 410 for
 * a socket that has closed, and never reports a `$disconnect`.
 */
export async function socketGateway(invoke, clock = systemClock) {
  const open = new Map();
  const gateway = { url: '', open, posts: [], targets: [], losesPosts: false, stop };
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const id = decodeURIComponent(request.url.match(/^\/dev\/@connections\/([^/]+)$/)?.[1] ?? '');
    const isSigned = /^AWS4-HMAC-SHA256 .*\/execute-api\/aws4_request/.test(request.headers.authorization);
    const status = !isSigned ? 403 : body.length > LIMITS.message ? 413 : open.has(id) ? 200 : 410;
    if (status === 200 && !gateway.losesPosts) open.get(id).send(body);
    gateway.posts.push({ status, body });
    response.writeHead(status).end();
  });
  const sockets = new WebSocketServer({
    noServer: true,
    maxPayload: LIMITS.frame,
    handleProtocols: (_, request) => request.protocol ?? false,
  });
  server.on('upgrade', async (request, stream, head) => {
    stream.on('error', () => {});
    gateway.targets.push(request.url);
    const connectionId = `${randomBytes(8).toString('base64url')}=`;
    const event = (eventType) => ({ requestContext: { eventType, connectionId } });
    const headers = { 'Sec-WebSocket-Protocol': request.headers['sec-websocket-protocol'] };
    const reply = await invoke({ ...event('CONNECT'), headers });
    if (reply.statusCode !== 200) return stream.end(`HTTP/1.1 ${reply.statusCode} Refused\r\n\r\n`);
    request.protocol = reply.headers?.['Sec-WebSocket-Protocol'];
    sockets.handleUpgrade(request, stream, head, (socket) => {
      const closeAfter = (ms) => clock.setTimer(ms, () => socket.close(1001));
      const cancelLife = closeAfter(LIMITS.life);
      let cancelIdle = closeAfter(LIMITS.idle);
      open.set(connectionId, socket);
      socket.on('error', () => {});
      socket.on('message', async (body) => {
        cancelIdle();
        cancelIdle = closeAfter(LIMITS.idle);
        socket.send((await invoke({ ...event('MESSAGE'), body: String(body) })).body);
      });
      socket.on('close', () => {
        open.delete(connectionId);
        cancelLife();
        cancelIdle();
      });
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  gateway.url = `ws://127.0.0.1:${server.address().port}/dev`;

  function stop() {
    for (const socket of open.values()) socket.terminate();
    server.close().closeAllConnections();
  }
  return gateway;
}
