import { once } from 'node:events';
import { duplexPair } from 'node:stream';
import { connect } from 'node:tls';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { authorityReader } from '../../../gateway/authority.ts';
import { Calls } from '../../../gateway/calls.ts';
import { serverNameIn } from '../../../gateway/client-hello.ts';
import { frame as frameOf, PREFACE } from '../../../gateway/http2-frames.ts';
import { Http2Hold } from '../../../gateway/http2-hold.ts';

const check = (property, numRuns = 500) => fc.assert(property, { seed: 16, numRuns });
const bytes = (maxLength) => fc.uint8Array({ maxLength, size: 'max' }).map((array) => Buffer.from(array));
const cuts = fc.array(fc.nat(), { maxLength: 12 });

function split(whole, places) {
  const ends = [...places.map((place) => place % (whole.length + 1)), whole.length].sort((a, b) => a - b);
  return ends.map((end, i) => whole.subarray(ends[i - 1] ?? 0, end));
}

async function realHello(servername = undefined) {
  const [near, far] = duplexPair();
  const socket = connect({ socket: near, servername }).on('error', () => {});
  const [hello] = await once(far, 'data');
  socket.destroy();
  return hello;
}

function nameOrRefusal(hello) {
  try {
    return serverNameIn(hello);
  } catch (error) {
    if (error instanceof RangeError) return 'refused';
    throw error;
  }
}

/** The first answer, when the bytes come in these pieces. */
const readInPieces = (pieces) =>
  pieces.map((_, i) => nameOrRefusal(Buffer.concat(pieces.slice(0, i + 1)))).find(Boolean);

test('a real ClientHello gives its name, in any records, in any pieces, and whatever follows', async () => {
  expect(serverNameIn(await realHello())).toEqual({});
  const hello = await realHello('App.Builders.test');
  const record = (part) => Buffer.concat([Buffer.from([22, 3, 1, part.length >> 8, part.length]), part]);
  check(
    fc.property(cuts, cuts, bytes(20), (records, pieces, rest) => {
      const whole = Buffer.concat([...split(hello.subarray(5), records).map(record), rest]);
      expect(readInPieces(split(whole, pieces))).toEqual({ key: 'app.builders.test' });
    }),
  );
});

test('a damaged ClientHello has one answer however it is split, and any key is a host name', async () => {
  const hello = await realHello('app.builders.test');
  const damaged = fc.array(fc.tuple(fc.nat(hello.length - 1), fc.nat(255)), { minLength: 1 }).map((edits) => {
    const copy = Buffer.from(hello);
    for (const [at, value] of edits) copy[at] = value;
    return copy;
  });
  const garbage = bytes(200).map((rest) => Buffer.concat([Buffer.from([22, 3]), rest]));
  check(
    fc.property(fc.oneof(damaged, garbage), cuts, (whole, pieces) => {
      const answer = nameOrRefusal(whole);
      expect(readInPieces(split(whole, pieces))).toEqual(answer);
      expect(answer?.key ?? 'none').toMatch(/^[\w.-]{1,253}$/);
    }),
    2000,
  );
});

const frame = (type, flags, payload = Buffer.alloc(0)) =>
  Buffer.concat([Buffer.from([0, 0, payload.length, type, flags, 0, 0, 0, 0]), payload]);
const [SETTINGS, ACK, PING, PONG] = [
  frame(4, 0),
  frame(4, 1),
  ...[0, 1].map((ack) => frame(6, ack, Buffer.alloc(8, 7))),
];

/** The pod arrives after the pieces `held`. */
function filtered(held, spliced) {
  const replies = [];
  const hold = new Http2Hold((reply) => replies.push(reply));
  const passed = held.map((piece) => hold.filter(piece));
  hold.reply = undefined;
  passed.push(...[Buffer.alloc(0), ...spliced].map((piece) => hold.filter(piece)));
  return { passed: Buffer.concat(passed), replies };
}

test('the pod gets every frame but the first acknowledgement and the pings that were answered', () => {
  const lookalike = fc.constantFrom(frame(0, 0, ACK), frame(0, 1, PING), PONG, SETTINGS);
  const frames = fc.array(
    fc.oneof(
      fc.constantFrom(ACK, PING),
      lookalike,
      bytes(40).map((data) => frame(0, 0, data)),
    ),
  );
  check(
    fc.property(frames, fc.nat(), cuts, cuts, (sent, place, before, after) => {
      const whole = Buffer.concat([PREFACE, ...sent]);
      const [held, spliced] = split(whole, [place]);
      let end = PREFACE.length;
      const isAnswered = sent.map((each) => {
        end += each.length;
        return each === PING && end <= held.length;
      });
      expect(filtered(split(held, before), split(spliced, after))).toEqual({
        passed: Buffer.concat([PREFACE, ...sent.filter((_, i) => i !== sent.indexOf(ACK) && !isAnswered[i])]),
        replies: [SETTINGS, ...isAnswered.filter(Boolean).map(() => PONG)],
      });
    }),
  );
});

const nearFrames = fc
  .array(fc.oneof(fc.constantFrom(0, 0, 0, 1, 4, 6, 8), fc.nat(255)), { maxLength: 80, size: 'max' })
  .map((rest) => Buffer.concat([PREFACE, SETTINGS, Buffer.from([0, 0, ...rest])]));

test('garbage after the preface is filtered alike however it is split, and never grows', () => {
  check(
    fc.property(nearFrames, cuts, (whole, pieces) => {
      const result = filtered([whole], []);
      expect(filtered(split(whole, pieces), [])).toEqual(result);
      expect(result.passed.length).toBeLessThanOrEqual(whole.length);
    }),
    2000,
  );
});

test('garbage gives no authority, and throws nothing', () =>
  check(
    fc.asyncProperty(nearFrames, async (whole) => {
      const result = await new Promise((resolve) => {
        const reader = authorityReader(resolve);
        reader.feed(whole);
        setImmediate(reader.close);
      });
      expect(result).toBeInstanceOf(Error);
    }),
    200,
  ));

test('the calls that are open when a pod stops are found in any pieces, and half a frame is told from a whole one', () => {
  const fates = fc.array(fc.constantFrom('unanswered', 'begun', 'done', 'cancelled', 'refused'));
  check(
    fc.property(fates, bytes(30), cuts, cuts, fc.nat(), (calls, payload, up, down, stop) => {
      const on = (i, type, flags) => frameOf(type, flags, 2 * i + 1, payload);
      const asked = calls.flatMap((fate, i) => [
        on(i, 1, 4),
        on(i, 0, 1),
        ...(fate === 'cancelled' ? [on(i, 3, 0)] : []),
      ]);
      // Each of these is whole, and a block of headers may take two frames.
      const answers = calls.flatMap((fate, i) => {
        const begun = [Buffer.concat([on(i, 1, 0), on(i, 9, 4)]), on(i, 0, 0)];
        return { begun, done: [...begun, on(i, 1, 5)], refused: [on(i, 3, 0)] }[fate] ?? [];
      });
      const whole = Buffer.concat([SETTINGS, ...answers]);
      const after = (length) => {
        const followed = new Calls();
        split(Buffer.concat([PREFACE, ...asked]), up).forEach(followed.fromClient);
        split(whole.subarray(0, length), down).forEach(followed.fromPod);
        return followed;
      };
      const ends = [
        0,
        ...[SETTINGS, ...answers].map((_, i, all) => Buffer.concat(all.slice(0, i + 1)).length),
      ];
      const length = stop % whole.length;
      expect(after(length).unfinished === 'frame').toBe(!ends.includes(length));

      const [followed, ended] = [after(whole.length), []];
      const open = calls.flatMap((fate, i) =>
        fate === 'unanswered' || fate === 'begun' ? [[2 * i + 1, fate]] : [],
      );
      expect(followed.unfinished).toBe(open.length > 0 ? 'calls' : undefined);
      followed.failAll(14, 'why', (sent) =>
        ended.push([sent.readUInt32BE(5), sent.includes(':status') ? 'unanswered' : 'begun']),
      );
      expect(ended).toEqual(open);
    }),
  );
});

test('TLS that passes through has no calls, and the longest message fits one frame', () => {
  const opaque = new Calls();
  opaque.fromClient(Buffer.concat([Buffer.from([22, 3, 1]), PREFACE, frameOf(1, 4, 1)]));
  opaque.fromPod(Buffer.from([22, 3, 3]));
  expect(opaque.unfinished).toBeUndefined();

  const [calls, sent] = [new Calls(), []];
  calls.fromClient(Buffer.concat([PREFACE, frameOf(1, 4, 1)]));
  calls.failAll(14, `100%\n${'\u20ac'.repeat(5000)}`, (bytes) => sent.push(bytes));
  expect(sent.at(-1).length).toBeLessThan(2 ** 14);
  expect(sent.at(-1).includes('100%25 %E2%82%AC')).toBe(true);
});
