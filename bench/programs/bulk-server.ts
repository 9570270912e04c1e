import { type AddressInfo, createServer } from 'node:net';
import { withOnRead } from '../../gateway/kernel.ts';
import { SINK, sendFrames } from '../support/bulk.ts';

/** Answers a client's `get N` with so many bytes, or its `put N` and so many bytes with one. Then it waits for the client's end. */

const server = createServer({ noDelay: true, pauseOnConnect: true }, (accepted) => {
  let awaited: number | undefined;
  const callback = (length: number) => {
    if (awaited === undefined) {
      const [line = '', verb, count] = SINK.toString('latin1', 0, 64).match(/^.*?(get|put) (\d+)\n/s) ?? [];
      awaited = verb === 'put' ? line.length + Number(count) : Infinity;
      if (verb === 'get') sendFrames(socket, Number(count));
    }
    awaited -= length;
    if (awaited === 0) sendFrames(socket, 1);
    return true;
  };
  const socket = withOnRead(accepted, { buffer: SINK, callback });
  socket.on('error', () => {}).on('end', () => socket.end());
});
server.listen({ host: '127.0.0.1', port: 0, backlog: 4096 }, () =>
  console.log(`listening on tcp://127.0.0.1:${(server.address() as AddressInfo).port}`),
);
