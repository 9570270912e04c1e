import type { OnReadOpts, Socket } from 'node:net';
import { TLSSocket } from 'node:tls';

const KB = 1024;
/** Beyond this the sender waits, as for any slow peer. HTTP/2 lets a client send 64 KB of data unasked. */
const MAX_KEPT = 128 * KB;
/** The bounds of `readAhead`. One flow's is above what Linux can have in the buffers at both ends of a connection. */
const MAX_AHEAD = 64 * KB * KB;
const MAX_AHEAD_IN_ALL = 256 * KB * KB;
const SMALL = 16 * KB;

/**
 * A new buffer for each read keeps the collector busy, and one for each socket takes gigabytes. So all sockets read
 * into one. A write may outlast the next read, so it gets a copy, in a block that is used again if the read was large.
 */
const BLOCK = 256 * KB;
const MAX_SPARE = 16;
const incoming = Buffer.allocUnsafeSlow(BLOCK);
const spare: Buffer[] = [];

let keptInAll = 0;

/** One direction of a connection. It keeps what a socket reads until another takes it, and reads no more than it can keep. */
export class Flow {
  readonly socket: Socket;
  /** The bytes that have been passed on. */
  passed = 0;
  #kept: Buffer[] = [];
  #size = 0;
  #sink: Socket | undefined;
  #isStopped = false;
  #observer: ((bytes: Buffer) => void) | undefined;
  #state: 'open' | 'ahead' | 'ended' | 'discarding' = 'open';

  /** `open` gives a plain socket the option, and a TLS one does without. */
  constructor(open: (onread: OnReadOpts) => Socket) {
    const callback = (length: number) => {
      this.receive(incoming.subarray(0, length));
      return true;
    };
    this.socket = open({ buffer: incoming, callback });
    if (this.socket instanceof TLSSocket) this.socket.on('data', (bytes: Buffer) => this.receive(bytes));
  }

  /** The bytes are overwritten by the next read. */
  protected receive(bytes: Buffer): void {
    this.#observer?.(bytes);
    this.write(bytes);
  }

  /** Shows the observer all that is kept, and each read from now on. It must keep no buffer. */
  observe(observer: (bytes: Buffer) => void): void {
    this.#observer = observer;
    for (const bytes of this.#kept) observer(bytes);
  }

  /** The first bytes of those that are kept. */
  peek(length = this.#size): Buffer {
    return Buffer.concat(this.#kept.slice(0, length), Math.min(length, this.#size));
  }

  get isHeldBack(): boolean {
    return this.socket.isPaused() && !this.socket.readableEnded;
  }

  get isEnded(): boolean {
    return this.#state === 'ended';
  }

  sendTo(sink: Socket): void {
    this.#sink = sink;
    if (sink.destroyed) this.discard();
    else sink.on('close', () => this.discard());
    this.#advance();
  }

  write(bytes: Buffer): void {
    if (this.#state === 'discarding' || bytes.length === 0) return;
    if (bytes.length >= SMALL && this.#size === 0 && !this.#isStopped && this.#sink?.writableLength === 0) {
      const block = spare.pop() ?? Buffer.allocUnsafeSlow(BLOCK);
      this.passed += bytes.length;
      this.#sink.write(block.subarray(0, bytes.copy(block)), () => {
        if (spare.length < MAX_SPARE) spare.push(block);
        this.#advance();
      });
    } else {
      // Bytes that come one by one must not each take a buffer.
      const joins = (this.#kept.at(-1)?.length ?? SMALL) + bytes.length < SMALL;
      this.#kept.push(Buffer.concat([...(joins ? this.#kept.splice(-1) : []), bytes]));
      this.#count(bytes.length);
    }
    this.#advance();
  }

  /** Closes the sink's side, after all that is kept. */
  end(): void {
    if (this.#state !== 'discarding') this.#state = 'ended';
    this.#advance();
  }

  /** While it is stopped it passes nothing on, as if the sink were full. */
  setStopped(isStopped: boolean): void {
    this.#isStopped = isStopped;
    this.#advance();
  }

  /** Reads far more than usual, until the sink has caught up. */
  readAhead(): void {
    if (this.#state === 'open') this.#state = 'ahead';
    this.#advance();
  }

  /** Drops what is kept and what is still read. Closing a socket with unread bytes would lose the ones that it has yet to send. */
  discard(): void {
    if (this.#state !== 'ended') this.#state = 'discarding';
    this.clear();
    this.#advance();
  }

  close(): void {
    this.socket.destroy();
    this.discard();
  }

  protected clear(): void {
    this.#kept = [];
    this.#count(-this.#size);
  }

  #count(bytes: number): void {
    this.#size += bytes;
    keptInAll += bytes;
  }

  readonly #advance = (): void => {
    const sink = this.#sink?.writable && !this.#isStopped ? this.#sink : undefined;
    // A socket would join all that it is given into one write, and show no progress until the end of it.
    while (sink && sink.writableLength < SMALL) {
      const bytes = this.#kept.shift();
      if (!bytes) break;
      this.#count(-bytes.length);
      this.passed += bytes.length;
      sink.write(bytes, this.#advance);
    }
    const backlog = this.#size + (sink?.writableLength ?? 0);
    if (this.#state === 'ahead' && backlog === 0) this.#state = 'open';
    if (this.#state === 'ended' && this.#size === 0) sink?.end();
    const limit = this.#state === 'ahead' && keptInAll < MAX_AHEAD_IN_ALL ? MAX_AHEAD : MAX_KEPT;
    if (backlog >= limit) this.socket.pause();
    else if (this.isHeldBack) this.socket.resume();
  };
}
