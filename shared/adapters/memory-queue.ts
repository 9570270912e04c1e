import { PodvigilError } from '../lib/errors.ts';
import { backOff, SECOND } from '../lib/time.ts';
import type { Clock } from '../ports/clock.ts';
import type { QueueHandler } from '../ports/invocation.ts';
import { invocation, sqsEvent } from '../ports/invocation.ts';
import type { Log } from '../ports/log.ts';
import type { Queue } from '../ports/queue.ts';

interface Message {
  id: string;
  number: number;
  body: unknown;
  attempts: number;
}

const CAPACITY = 5000;
const ATTEMPTS = 8;
/** Then the event loop has its turn: requests are answered, and the table commits while the next messages are taken. */
const MESSAGES_IN_A_TURN = 128;

export interface BatchOptions {
  batchSize: number;
  concurrency: number;
}

/** A queue in this process: bounded, and handing the same batches to the same handlers as SQS does. */
export class MemoryQueue<Task> implements Queue<Task> {
  readonly #options: BatchOptions;
  readonly #clock: Clock;
  readonly #log: Log;
  readonly #ready: Message[] = [];
  readonly #timers = new Set<() => void>();
  /** Numbers of the messages that were sent with no delay and are not done, oldest first. */
  readonly #unfinished = new Set<number>();
  readonly #running = new Set<Promise<void>>();
  #flushes: { upTo: number; resolve(safe: boolean): void }[] = [];
  #handler: QueueHandler | undefined;
  #count = 0;
  #gaveUp = false;
  #closed = false;
  #scheduled = false;
  #paused = false;

  constructor(options: BatchOptions, clock: Clock, log: Log) {
    this.#clock = clock;
    this.#options = options;
    this.#log = log;
  }

  async send(tasks: Task[], delayMs = 0): Promise<void> {
    const held = delayMs > 0 ? this.#timers.size : this.#unfinished.size;
    if (this.#closed || held + tasks.length > CAPACITY)
      throw new PodvigilError(`the queue is ${this.#closed ? 'closed' : 'full'}`);
    for (const task of tasks) {
      const number = ++this.#count;
      if (delayMs === 0) this.#unfinished.add(number);
      this.#enqueue({ id: String(number), number, body: task, attempts: 0 }, delayMs);
    }
  }

  flush(): Promise<boolean> {
    return new Promise((resolve) => {
      this.#flushes.push({ upTo: this.#count, resolve });
      this.#settleFlushes();
    });
  }

  /** A paused queue takes messages, and hands none out. */
  setPaused(paused: boolean): void {
    this.#paused = paused;
    this.#pumpSoon();
  }

  async consume(handler: QueueHandler, signal: AbortSignal): Promise<void> {
    this.#handler = handler;
    this.#pump();
    if (!signal.aborted) await new Promise((resolve) => signal.addEventListener('abort', resolve));
    this.#closed = true;
    await Promise.all(this.#running);
    for (const cancel of this.#timers) cancel();
    for (const { resolve } of this.#flushes.splice(0)) resolve(false);
  }

  #enqueue(message: Message, delayMs: number): void {
    if (delayMs > 0) {
      const cancel = this.#clock.setTimer(delayMs, () => {
        this.#timers.delete(cancel);
        this.#enqueue(message, 0);
      });
      this.#timers.add(cancel);
      return;
    }
    this.#ready.push(message);
    this.#pumpSoon();
  }

  /** What is sent in one turn of the event loop makes one batch. */
  #pumpSoon(): void {
    if (this.#scheduled || this.#ready.length === 0) return;
    this.#scheduled = true;
    setImmediate(() => {
      this.#scheduled = false;
      this.#pump();
    });
  }

  #pump(): void {
    let taken = 0;
    while (
      this.#handler &&
      !this.#closed &&
      !this.#paused &&
      this.#ready.length > 0 &&
      this.#running.size < this.#options.concurrency
    ) {
      const batch = this.#ready.splice(0, this.#options.batchSize);
      const run = this.#run(this.#handler, batch).then(() => {
        this.#running.delete(run);
        this.#settleFlushes();
        this.#pumpSoon();
      });
      this.#running.add(run);
      taken += batch.length;
      if (taken >= MESSAGES_IN_A_TURN) {
        this.#pumpSoon();
        return;
      }
    }
  }

  async #run(handler: QueueHandler, batch: Message[]): Promise<void> {
    const { batchItemFailures } = await handler(sqsEvent(batch), invocation());
    const failed = new Set(batchItemFailures.map(({ itemIdentifier }) => itemIdentifier));
    for (const message of batch) {
      if (failed.has(message.id) && ++message.attempts < ATTEMPTS) {
        this.#enqueue(message, backOff(message.attempts, 25, 5 * SECOND));
        continue;
      }
      if (failed.has(message.id)) this.#log.error('gave up on a task; the next sweep or list brings it back');
      this.#gaveUp ||= failed.has(message.id);
      this.#unfinished.delete(message.number);
    }
  }

  #settleFlushes(): void {
    const [oldest = Infinity] = this.#unfinished;
    const done = this.#flushes.filter(({ upTo }) => upTo < oldest);
    if (done.length === 0) return;
    this.#flushes = this.#flushes.filter(({ upTo }) => upTo >= oldest);
    for (const { resolve } of done) resolve(!this.#gaveUp);
    this.#gaveUp = false;
  }
}
