import { oneLine, truncate } from '../shared/lib/text.ts';
import {
  ACK,
  CONTINUATION,
  DATA,
  END_HEADERS,
  END_STREAM,
  FrameReader,
  frame,
  HEADERS,
  headerBlock,
  PREFACE,
  PUSH_PROMISE,
  RST_STREAM,
  SETTINGS,
} from './http2-frames.ts';

/** No more are followed at once, or failed in all. The others end with the connection. */
const MAX_CALLS = 1000;
/** Encoded, this still fits the smallest frame that a client may ask for. */
const MAX_MESSAGE = 1000;

const percentEncoded = (text: string) =>
  Buffer.from(text)
    .toString('latin1')
    .replace(/[^ -$&-~]/g, (byte) => `%${Buffer.from(byte, 'latin1').toString('hex').toUpperCase()}`);

/** Follows the gRPC calls of one connection, so that the gateway can end them in the place of the pod. */
export class Calls {
  /** By stream, whether the pod has begun its answer. */
  readonly #open = new Map<number, boolean>();
  #newest = 0;
  /** How much of the preface has come, or -1 if something else has, such as TLS. */
  #preface = 0;
  #podHasSpoken = false;
  #isInHeaderBlock = false;
  #fail: ((stream: number) => void) | undefined;

  readonly #client = new FrameReader((type, _, stream) => {
    if (type === RST_STREAM) this.#open.delete(stream);
    if (type !== HEADERS || stream <= this.#newest) return;
    this.#newest = stream;
    if (this.#fail) this.#fail(stream);
    else if (this.#open.size < MAX_CALLS) this.#open.set(stream, false);
  });

  readonly #pod = new FrameReader((type, flags, stream) => {
    this.#podHasSpoken = true;
    this.#isInHeaderBlock =
      (type === HEADERS || type === CONTINUATION || type === PUSH_PROMISE) && !(flags & END_HEADERS);
    if (type === RST_STREAM || ((type === HEADERS || type === DATA) && flags & END_STREAM))
      this.#open.delete(stream);
    else if (type === HEADERS && this.#open.has(stream)) this.#open.set(stream, true);
  });

  readonly fromClient = (bytes: Buffer): void => {
    if (this.#preface === PREFACE.length) this.#client.read(bytes);
    else if (this.#preface >= 0) {
      const part = bytes.subarray(0, PREFACE.length - this.#preface);
      const end = this.#preface + part.length;
      this.#preface = part.equals(PREFACE.subarray(this.#preface, end)) ? end : -1;
      if (this.#preface === PREFACE.length) this.#client.read(bytes.subarray(part.length));
    }
  };

  readonly fromPod = (bytes: Buffer): void => {
    if (this.#preface >= 0) this.#pod.read(bytes);
  };

  /** What the pod would leave behind if it stopped now. Nothing can be added to half a frame, or to half a block of headers. */
  get unfinished(): 'frame' | 'calls' | undefined {
    if (this.#preface !== PREFACE.length) return undefined;
    if (this.#isInHeaderBlock || !this.#pod.isBetweenFrames) return 'frame';
    return this.#open.size > 0 ? 'calls' : undefined;
  }

  /** Ends the open calls with this status, and each new one too. */
  failAll(code: number, message: string, send: (bytes: Buffer) => void): void {
    const text = percentEncoded(truncate(oneLine(message), MAX_MESSAGE));
    const status = { 'grpc-status': String(code), 'grpc-message': text };
    const trailers = headerBlock(status);
    const whole = headerBlock({ ':status': '200', 'content-type': 'application/grpc', ...status });
    let left = MAX_CALLS;
    this.#fail = (stream) => {
      if (left-- > 0)
        send(frame(HEADERS, END_STREAM | END_HEADERS, stream, this.#open.get(stream) ? trailers : whole));
    };
    if (!this.#podHasSpoken) send(Buffer.concat([frame(SETTINGS), frame(SETTINGS, ACK)]));
    for (const stream of this.#open.keys()) this.#fail(stream);
  }
}
