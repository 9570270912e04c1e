import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect, createServer as createTcpServer } from 'node:net';
import { onTestFinished } from 'vitest';

export const PASSWORD = 'pr0xy/s3cret@word';
const CREDENTIALS = `vigil:${encodeURIComponent(PASSWORD)}`;

async function listen(server) {
  const sockets = new Set();
  server.on('connection', (socket) => sockets.add(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return `127.0.0.1:${server.address().port}`;
}

function join(client, port) {
  const upstream = connect(port, '127.0.0.1').on('error', () => client.destroy());
  client.on('close', () => upstream.destroy());
  client.pipe(upstream).pipe(client);
}

/** A proxy that wants a password. Whatever name it is asked for, it tunnels to `port` on loopback. */
export async function startForwardProxy(port, answer = (_, response) => response.end('ok')) {
  const asked = [];
  const admits = ({ method, url, headers }) => {
    asked.push(`${method} ${url}`);
    return headers['proxy-authorization'] === `Basic ${btoa(`vigil:${PASSWORD}`)}`;
  };
  const server = createServer((request, response) =>
    admits(request) ? answer(request, response) : response.writeHead(407).end(),
  ).on('connect', (request, client) => {
    if (!admits(request)) return client.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    join(client, port);
  });
  const host = await listen(server);
  return { asked, host, url: `http://${CREDENTIALS}@${host}` };
}

/** The same in SOCKS5, with no password. */
export async function startSocksProxy(port) {
  const server = createTcpServer((client) =>
    client.once('data', () => {
      client.write(Buffer.of(5, 0));
      client.once('data', () => {
        client.write(Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0));
        join(client, port);
      });
    }),
  );
  return { url: `socks5://${await listen(server)}` };
}
