import { ACK, frame, HEADER_LENGTH, PING, PREFACE, SETTINGS } from './http2-frames.ts';

/**
 * A gRPC client gives up after 20 s unless the server has sent its settings. So the gateway sends empty ones while the
 * client is in line, and hides that from the pod.
 */

const NOTHING = Buffer.alloc(0);

/** Takes out of a client's bytes the acknowledgement of the gateway's settings, which a strict server would refuse. */
export class Http2Hold {
  /** Set while no pod is there to answer the client's pings. */
  reply: ((bytes: Buffer) => void) | undefined;
  #isAcknowledged = false;
  /** The bytes that are passed on before the next frame begins. */
  #passing = PREFACE.length;
  #unfinished: Buffer = NOTHING;

  constructor(reply: (bytes: Buffer) => void) {
    this.reply = reply;
    reply(frame(SETTINGS));
  }

  /** Returns what the pod is to get. The first bytes must be the preface. */
  filter(chunk: Buffer): Buffer {
    let bytes = this.#unfinished.length > 0 ? Buffer.concat([this.#unfinished, chunk]) : chunk;
    this.#unfinished = NOTHING;
    if (this.#isAcknowledged && !this.reply) return bytes;

    const passed: Buffer[] = [];
    for (;;) {
      const part = bytes.subarray(0, this.#passing);
      passed.push(part);
      this.#passing -= part.length;
      bytes = bytes.subarray(part.length);
      if (bytes.length < HEADER_LENGTH) break;

      const [length, type, isAck] = [
        HEADER_LENGTH + bytes.readUIntBE(0, 3),
        bytes[3],
        bytes.readUInt8(4) & ACK,
      ];
      if (type === SETTINGS && isAck && length === HEADER_LENGTH && !this.#isAcknowledged) {
        this.#isAcknowledged = true;
        bytes = bytes.subarray(length);
      } else if (type === PING && !isAck && length === HEADER_LENGTH + 8 && this.reply) {
        if (bytes.length < length) break;
        this.reply(Buffer.from(bytes.subarray(0, length)).fill(ACK, 4, 5));
        bytes = bytes.subarray(length);
      } else this.#passing = length;
    }
    if (this.#isAcknowledged && !this.reply) passed.push(bytes);
    else this.#unfinished = Buffer.from(bytes);
    return Buffer.concat(passed);
  }
}
