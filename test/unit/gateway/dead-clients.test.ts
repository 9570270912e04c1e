import { expect, test } from 'vitest';
import { hasVanished, silenceAfter } from '../../../gateway/dead-clients.ts';
import { unansweredIn } from '../../../gateway/kernel.ts';

test("Linux's tables say which sockets wait for an answer", () => {
  const v6 = '0000000000000000FFFF00000100007F';
  const table = `  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode
   0: 0100007F:86A9 00000000:0000 0A 00000000:00000000 00:00000000 00000000     0        0 101 1 00000000322bd611 100 0 0 10 0
   1: 0107D50A:04D2 0A07D50A:C350 01 00000019:00000000 01:000009C4 0000000B  1000        0 102 2 00000000b8728d0f 2560 4 1 1 7
   2: 0107D50A:04D2 0B07D50A:C351 01 00280000:00000040 04:00000500 00000000  1000        0 103 2 00000000b8728d10 20 4 1 10 -1
   0: ${v6}:04D2 ${v6}:C352 01 00280000:00000000 04:00000500 00000000 65532        3 104 2 00000000b8728d11 20 4 1 10 -1
`;
  expect(Object.fromEntries(unansweredIn(table))).toEqual({ 102: 11, 104: 3 });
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
