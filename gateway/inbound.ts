import type { Socket } from 'node:net';
import { TLSSocket } from 'node:tls';
import { Flow } from './flow.ts';
import { beginsLikeHttp2, PREFACE } from './http2-frames.ts';
import { Http2Hold } from './http2-hold.ts';
import { withOnRead } from './kernel.ts';

const MAX_REPLIES_BUFFERED = 16 * 1024;

/** What a client sends, which is kept until it has a pod. */
export class Inbound extends Flow {
  /** Called at new bytes, and at the client's end. */
  onChange: (() => void) | undefined;
  /** Told each second whether the client could be dead without anyone knowing. */
  onDoubt: ((isInDoubt: boolean) => void) | undefined;
  #hold: Http2Hold | undefined;

  constructor(accepted: Socket) {
    super((onread) => (accepted instanceof TLSSocket ? accepted : withOnRead(accepted, onread)));
    const changed = () => this.onChange?.();
    this.socket.on('end', changed).on('close', changed);
  }

  protected override receive(bytes: Buffer): void {
    super.receive(this.#hold?.filter(bytes) ?? bytes);
    this.onChange?.();
  }

  /** Fires at the next change after which `isEnough` holds. */
  nextChange(isEnough = () => true): AbortSignal {
    const changed = new AbortController();
    this.onChange = () => isEnough() && changed.abort(true);
    return changed.signal;
  }

  /** Fires once the client has closed its side, or is gone. */
  leaving(): AbortSignal {
    return this.hasEnded ? AbortSignal.abort(true) : this.nextChange(() => this.hasEnded);
  }

  get hasEnded(): boolean {
    return this.socket.readableEnded || this.socket.destroyed;
  }

  /** Enough of the first bytes to tell the protocol by. */
  get opening(): Buffer {
    return this.peek(PREFACE.length);
  }

  get speaksHttp2(): boolean {
    return this.opening.length === PREFACE.length && beginsLikeHttp2(this.opening);
  }

  /** Keeps an HTTP/2 client from giving up. It may be called again. */
  hold(): void {
    if (this.#hold || !this.speaksHttp2) return;
    const [bytes, { socket }] = [this.peek(), this];
    // A client that pings and never reads must not fill the gateway's memory.
    this.#hold = new Http2Hold((reply) =>
      socket.writableLength > MAX_REPLIES_BUFFERED ? socket.destroy() : socket.write(reply),
    );
    this.clear();
    this.write(this.#hold.filter(bytes));
  }

  override sendTo(server: Socket): void {
    this.onChange = undefined;
    if (this.#hold) {
      this.#hold.reply = undefined;
      this.receive(Buffer.alloc(0));
    }
    super.sendTo(server);
  }
}
