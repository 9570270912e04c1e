import type { Socket } from 'node:net';
import { type Duplex, Transform } from 'node:stream';
import { beginsLikeHttp2, Http2Hold, PREFACE } from './http2-hold.ts';

/** Beyond this the client waits, as for any slow server. HTTP/2 lets it send 64 KB of data unasked. */
const MAX_BUFFERED = 128 * 1024;
const MAX_REPLIES_BUFFERED = 16 * 1024;

/** A client's side of a connection. It keeps what the client sends until there is somewhere to send it. */
export class Inbound {
  readonly socket: Socket;
  /** A signal takes kilobytes, so there is none until it is asked for. */
  #changed: AbortController | undefined;
  #chunks: Buffer[] = [];
  #size = 0;
  #hold: Http2Hold | undefined;

  constructor(socket: Socket) {
    this.socket = socket;
    socket.on('data', this.#keep).on('end', this.#wake).on('close', this.#wake);
  }

  readonly #wake = (): void => this.#changed?.abort(true);

  readonly #keep = (chunk: Buffer): void => {
    const kept = this.#hold?.filter(chunk) ?? chunk;
    if (kept.length > 0) this.#chunks.push(kept);
    this.#size += kept.length;
    if (this.#size >= MAX_BUFFERED) this.socket.pause();
    this.#wake();
  };

  get bytes(): Buffer {
    if (this.#chunks.length !== 1) this.#chunks = [Buffer.concat(this.#chunks)];
    return this.#chunks[0] ?? Buffer.alloc(0);
  }

  /** Fires at the next bytes, or at the client's end. */
  nextChange(): AbortSignal {
    this.#changed = new AbortController();
    return this.#changed.signal;
  }

  get hasEnded(): boolean {
    return this.socket.readableEnded || this.socket.destroyed;
  }

  get speaksHttp2(): boolean {
    return this.#size >= PREFACE.length && beginsLikeHttp2(this.bytes);
  }

  /** Keeps an HTTP/2 client from giving up. It may be called again. */
  hold(): void {
    if (this.#hold || !this.speaksHttp2) return;
    const { bytes, socket } = this;
    // A client that pings and never reads must not fill the gateway's memory.
    this.#hold = new Http2Hold((reply) =>
      socket.writableLength > MAX_REPLIES_BUFFERED ? socket.destroy() : socket.write(reply),
    );
    [this.#chunks, this.#size] = [[], 0];
    this.#keep(bytes);
  }

  /** Joins the client to a server, which gets all that was kept. Each direction ends by itself. */
  splice(server: Duplex): void {
    const { socket } = this;
    const hold = this.#hold;
    socket.off('data', this.#keep).off('end', this.#wake).off('close', this.#wake);
    this.#changed = undefined;
    if (this.#size > 0) server.write(this.bytes);
    this.#chunks = [];
    if (hold) {
      hold.reply = undefined;
      server.write(hold.filter(Buffer.alloc(0)));
    }
    const source = hold
      ? socket.pipe(new Transform({ transform: (chunk, _, done) => done(null, hold.filter(chunk)) }))
      : socket;
    source.pipe(server);
    server.pipe(socket);
  }

  /** From now on the client's bytes are read and dropped. */
  discard(): void {
    this.socket.unpipe().resume();
  }
}
