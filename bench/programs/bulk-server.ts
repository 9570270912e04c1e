import { type AddressInfo, createServer } from 'node:net';

/** Answers a client's first line, a number, with so many bytes, and then waits for its end. */

const BLOCK = Buffer.alloc(1 << 20);

const server = createServer({ noDelay: true }, (socket) => {
  socket.on('error', () => {});
  socket.once('data', (line) => {
    let left = Number(line);
    const send = () => {
      while (left > 0) {
        const block = BLOCK.subarray(0, left);
        left -= block.length;
        if (!socket.write(block)) return;
      }
    };
    socket.on('drain', send);
    send();
  });
});
server.listen({ host: '127.0.0.1', port: 0, backlog: 4096 }, () =>
  console.log(`listening on tcp://127.0.0.1:${(server.address() as AddressInfo).port}`),
);
