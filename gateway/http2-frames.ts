/** As much of HTTP/2's framing (RFC 9113) as it takes to follow a connection from outside, and to add to it. */

export const PREFACE = Buffer.from('PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n');

export const HEADER_LENGTH = 9;
export const [DATA, HEADERS, RST_STREAM, SETTINGS, PUSH_PROMISE, PING, CONTINUATION] = [0, 1, 3, 4, 5, 6, 9];
export const [ACK, END_STREAM, END_HEADERS] = [1, 1, 4];

/** True also of a part of the preface. */
export const beginsLikeHttp2 = (bytes: Buffer): boolean =>
  PREFACE.subarray(0, bytes.length).equals(bytes.subarray(0, PREFACE.length));

export function frame(type: number, flags = 0, stream = 0, payload: Buffer = Buffer.alloc(0)): Buffer {
  const header = Buffer.from([0, 0, 0, type, flags, 0, 0, 0, 0]);
  header.writeUIntBE(payload.length, 0, 3);
  header.writeUInt32BE(stream, 5);
  return Buffer.concat([header, payload]);
}

/** Finds the frames in the bytes of one direction, and reads only their headers. */
export class FrameReader {
  readonly #onFrame: (type: number, flags: number, stream: number) => void;
  readonly #header = Buffer.alloc(HEADER_LENGTH);
  #inHeader = 0;
  #payloadLeft = 0;

  constructor(onFrame: (type: number, flags: number, stream: number) => void) {
    this.#onFrame = onFrame;
  }

  get isBetweenFrames(): boolean {
    return this.#inHeader === 0 && this.#payloadLeft === 0;
  }

  read(bytes: Buffer): void {
    const header = this.#header;
    let at = this.#payloadLeft;
    while (at < bytes.length) {
      header[this.#inHeader++] = bytes[at++] ?? 0;
      if (this.#inHeader < HEADER_LENGTH) continue;
      this.#inHeader = 0;
      at += header.readUIntBE(0, 3);
      this.#onFrame(header.readUInt8(3), header.readUInt8(4), header.readUInt32BE(5) & 0x7fff_ffff);
    }
    this.#payloadLeft = at - bytes.length;
  }
}

/** HPACK's form of a length (RFC 7541): seven bits, and if those are full, the rest in groups of seven. */
function lengthOf({ length }: string): number[] {
  if (length < 127) return [length];
  const bytes = [127];
  let rest = length - 127;
  for (; rest >= 128; rest >>= 7) bytes.push(128 | (rest & 127));
  return [...bytes, rest];
}

const [EMPTY_THE_TABLE, LITERAL] = [0x20, 0];

/** ASCII fields, spelled out, so that it does not matter what the pod has put in the client's table of fields. */
export function headerBlock(fields: Record<string, string>): Buffer {
  const spell = (text: string) => [...lengthOf(text), ...Buffer.from(text)];
  const literals = Object.entries(fields).flatMap((field) => [LITERAL, ...field.flatMap(spell)]);
  return Buffer.from([EMPTY_THE_TABLE, ...literals]);
}
