import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { hasVanished, silenceAfter, watchForDeadClients } from '../../../gateway/dead-clients.ts';
import { Inbound } from '../../../gateway/inbound.ts';
import { waitingIn } from '../../../gateway/kernel.ts';

test("Linux's tables say which sockets wait for an answer", () => {
  const v6 = '0000000000000000FFFF00000100007F';
  const table = `  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode
   0: 0100007F:86A9 00000000:0000 0A 00000000:00000000 00:00000000 00000000     0        0 101 1 00000000322bd611 100 0 0 10 0
   1: 0107D50A:04D2 0A07D50A:C350 01 00000019:00000000 01:000009C4 0000000B  1000        0 102 2 00000000b8728d0f 2560 4 1 1 7
   2: 0107D50A:04D2 0B07D50A:C351 01 00280000:00000040 04:00000500 00000000  1000        0 103 2 00000000b8728d10 20 4 1 10 -1
   0: ${v6}:04D2 ${v6}:C352 01 00280000:00000000 04:00000500 00000000 65532        3 104 2 00000000b8728d11 20 4 1 10 -1
`;
  expect(Object.fromEntries(waitingIn(table))).toEqual({
    102: { unanswered: 11 },
    103: { unanswered: 0, behindShutWindow: 0x280000 },
    104: { unanswered: 3, behindShutWindow: 0x280000 },
  });
});

test.each([
  ['retransmits in vain for 30 s', [4, 5, 6, 6, 6, 7, 7], true],
  ['has done so for only 25 s', [4, 5, 6, 6, 6, 7], false],
  ['lost one probe, and sends the next minutes later', Array(20).fill(1), false],
  ['loses that one too', [...Array(20).fill(1), 2], true],
  ['loses packets all the time, and gets answers between', [1, 2, 1, 3, 3, 2, 2, 4, 1, 2], false],
])('a client to which the kernel %s has vanished: %j gives %s', (_, counts, expected) => {
  const silence = counts.reduce((before, count, at) => silenceAfter(before, count, at * 5000), undefined);
  expect(hasVanished(silence, (counts.length - 1) * 5000)).toBe(expected);
});

test('an upload that nobody takes is read to its end or put in doubt, and a live client loses no byte', async () => {
  vi.useFakeTimers({ toFake: ['setInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  const watch = watchForDeadClients();
  const server = createServer({ pauseOnConnect: true }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const pair = async () => {
    const near = connect(server.address().port, '127.0.0.1').on('error', () => {});
    const [far] = await once(server, 'connection');
    onTestFinished(() => [near, far].forEach((socket) => void socket.destroy()));
    return [near, far];
  };
  const until = async (holds) => {
    while (!holds()) await sleep(5);
  };
  const bytes = randomBytes(16 << 20);
  const upload = async (times) => {
    const [client, accepted] = await pair();
    const inbound = new Inbound(accepted);
    onTestFinished(() => void inbound.socket.destroy());
    inbound.socket.on('error', () => {});
    watch(inbound);
    inbound.onDoubt = (isInDoubt) => Object.assign(inbound, { isInDoubt });
    for (let i = 0; i < times; i++) client.write(bytes);
    await until(() => inbound.isHeldBack);
    return { client, inbound };
  };
  const [live, killed, endless] = [await upload(1), await upload(1), await upload(8)];
  killed.client.destroy();

  vi.advanceTimersByTime(11_000);
  await until(() => killed.inbound.hasEnded && !live.inbound.isHeldBack && endless.inbound.isHeldBack);
  expect(endless.inbound.socket.bytesRead).toBeLessThan(65 << 20);
  vi.advanceTimersByTime(30_000);
  expect(endless.inbound.isInDoubt).toBe(false);
  vi.advanceTimersByTime(600_000);
  expect([endless.inbound.isInDoubt, live.inbound.isInDoubt]).toEqual([true, false]);
  expect(endless.inbound.socket.destroyed).toBe(false);

  const [toPod, atPod] = await pair();
  live.inbound.sendTo(toPod);
  live.inbound.socket.on('end', () => live.inbound.end());
  live.client.end();
  expect((await buffer(atPod)).equals(bytes)).toBe(true);
});
