import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

/** A loopback server. `answer({ url, method, headers, body })` gives `{ status, headers, body }`. */
export async function serve(answer) {
  const server = createServer(async (request, response) => {
    try {
      const { url, method, headers } = request;
      const reply = await answer({ url, method, headers, body: await text(request) });
      response.writeHead(reply.status ?? 200, reply.headers).end(reply.body);
    } catch (error) {
      response.writeHead(502).end(String(error));
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    stop() {
      server.close();
      server.closeAllConnections();
    },
  };
}
