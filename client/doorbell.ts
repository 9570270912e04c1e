import { SOCKET_PROTOCOL } from '../shared/contract.ts';
import { isObject, tryParseJson } from '../shared/lib/json.ts';
import { backOff, MINUTE, SECOND } from '../shared/lib/time.ts';

/** The part of the standard WebSocket that is used. */
export interface Socket {
  addEventListener(type: 'open' | 'message' | 'close' | 'error', listener: (event: object) => void): void;
  send(text: string): void;
  close(): void;
  /** `ws` has it. It does not wait for a peer that may be dead. */
  terminate?(): void;
}

export type SocketClass = new (url: string, protocols: string[]) => Socket;
export type LoadSocket = () => Promise<SocketClass | undefined>;

/** A NAT gateway forgets a connection after 350 s, and API Gateway after 10 minutes. */
export const GREET_EVERY = 5 * MINUTE;
const ANSWER_WITHIN = 10 * SECOND;

const standardSocket: LoadSocket = async () => (globalThis as { WebSocket?: SocketClass }).WebSocket;

/** One socket for all the waits of a connection. It carries only "look again", so losing it costs only time. */
export class Doorbell {
  /** The service's name for the socket, while it is open. */
  id: string | undefined;
  readonly #load: LoadSocket;
  readonly #waiters = new Map<string, (withinMs: number) => void>();
  #socket: Socket | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #failures = 0;
  #notBefore = 0;

  constructor(load = standardSocket) {
    this.#load = load;
  }

  /** Returns the function that leaves. The last to leave closes the socket, so that the process can exit. */
  join(waiter: string, wake: (withinMs: number) => void): () => void {
    this.#waiters.set(waiter, wake);
    return () => {
      if (!this.#waiters.delete(waiter) || this.#waiters.size > 0) return;
      if (this.id) this.#notBefore = 0;
      this.#close();
    };
  }

  async open(url: string, pass: string): Promise<void> {
    try {
      const WebSocket = await this.#load();
      if (!WebSocket || this.#socket || this.#waiters.size === 0 || Date.now() < this.#notBefore) return;
      this.#notBefore = Date.now() + backOff(this.#failures++, SECOND, 5 * MINUTE);
      const socket = new WebSocket(url, [SOCKET_PROTOCOL, pass]);
      this.#socket = socket;
      const on: Socket['addEventListener'] = (type, listener) =>
        socket.addEventListener(type, (event) => this.#socket === socket && listener(event));
      on('open', () => this.#greet());
      on('message', (event) => this.#hear('data' in event ? tryParseJson(String(event.data)) : undefined));
      on('close', () => this.#close());
      on('error', () => this.#close());
      this.#after(ANSWER_WITHIN, () => this.#close());
    } catch {
      // The waits go on polling.
    }
  }

  /** The answer names the socket, and shows that it is alive. */
  #greet(): void {
    this.#socket?.send('{}');
    this.#after(ANSWER_WITHIN, () => this.#close());
  }

  #hear(message: unknown): void {
    if (!isObject(message)) return;
    if (Array.isArray(message.ring))
      for (const waiter of message.ring) this.#waiters.get(String(waiter))?.(0);
    if (typeof message.socket !== 'string') return;
    this.#failures = 0;
    this.#after(GREET_EVERY, () => this.#greet());
    this.#rename(message.socket);
  }

  #close(): void {
    const socket = this.#socket;
    this.#socket = undefined;
    clearTimeout(this.#timer);
    if (socket?.terminate) socket.terminate();
    else socket?.close();
    this.#rename(undefined);
  }

  /** Every wait has to tell the service. Many take their time over it. */
  #rename(id: string | undefined): void {
    if (id === this.id) return;
    this.id = id;
    for (const wake of this.#waiters.values()) wake(Math.min(5 * SECOND, 5 * this.#waiters.size));
  }

  #after(ms: number, then: () => void): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(then, ms);
  }
}
