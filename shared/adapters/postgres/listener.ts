import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import type pg from 'pg';
import { PodvigilError } from '../../lib/errors.ts';
import { SECOND } from '../../lib/time.ts';
import type { Follower, Written } from '../../ports/changes.ts';
import type { IndexName, Key } from '../../ports/table.ts';
import type { Database } from './database.ts';
import { KEPT_INDEXES } from './postgres-table.ts';

const HEARS_WITHIN = 3 * SECOND;

type Partitions = Partial<Record<IndexName, string | null>>;

/** What the schema's trigger sends. */
interface News extends Key {
  brief: string | null;
  is: Partitions;
  was: Partitions;
}

/**
 * Hears every write, this replica's too, in the order of the commits. Nothing else feeds the caches, so together they
 * always show the table as it once stood.
 */
export class Listener {
  /** Goes up with each new connection. What was written between two of them was not heard. */
  connections = 0;
  readonly #database: Database;
  readonly #followers = new Set<Follower>();
  readonly #echoChannel = `podvigil_echo_${randomBytes(8).toString('hex')}`;
  #client: Promise<pg.Client> | undefined;
  #lastEcho: Promise<unknown> = Promise.resolve();
  #nextEcho: Promise<void> | undefined;
  #closed = false;

  constructor(database: Database) {
    this.#database = database;
  }

  follow(follower: Follower): void {
    this.#followers.add(follower);
  }

  /** For when writes may have gone unheard. */
  wakeAll(): void {
    for (const follower of this.#followers) follower.wakeAll();
  }

  /** Connects if need be. */
  listening(): Promise<pg.Client> {
    this.#client ??= this.#connect().catch((error) => {
      this.#client = undefined;
      throw this.#database.failure(error);
    });
    return this.#client;
  }

  /** An echo that is under way may have left before the caller's news, so callers share the one after it. */
  allHeard(): Promise<void> {
    this.#nextEcho ??= this.#lastEcho.then(() => {
      this.#nextEcho = undefined;
      return this.#echo();
    });
    this.#lastEcho = this.#nextEcho.catch(() => {});
    return this.#nextEcho;
  }

  async close(): Promise<void> {
    this.#closed = true;
    const client = await this.#client?.catch(() => undefined);
    this.#client = undefined;
    await client?.end();
  }

  /** A notification to oneself arrives behind all that was committed before it, and ahead of the query's answer. */
  async #echo(): Promise<void> {
    const connection = this.listening();
    const client = await connection;
    try {
      await client.query(`NOTIFY ${this.#echoChannel}`);
    } catch (error) {
      if (this.#client === connection) this.#client = undefined;
      void client.removeAllListeners('notification').end();
      throw this.#database.failure(error);
    }
  }

  async #connect(): Promise<pg.Client> {
    if (this.#closed) throw new PodvigilError('the service is stopping');
    const client = await this.#database.connect();
    let text = '';
    client.on('notification', ({ channel, payload = '' }) => {
      if (channel === this.#echoChannel) return;
      // The parts of one write come together, and count down to 0.
      text += payload.slice(payload.indexOf(' ') + 1);
      if (!payload.startsWith('0')) return;
      this.#publish(JSON.parse(text));
      text = '';
    });
    try {
      // The channel is named for the table, since several schemas of one database may each have one.
      const { rows } = await client.query<{ oid: number }>("SELECT 'podvigil_items'::regclass::oid");
      await client.query(`LISTEN podvigil_${rows[0]?.oid}; LISTEN ${this.#echoChannel}`);
      await this.#checkHearing(client);
    } catch (error) {
      void client.end();
      throw error;
    }
    const connection = this.#client;
    client.on('error', (error) => {
      if (this.#client !== connection) return;
      this.#client = undefined;
      this.#database.onFailure(error);
    });
    this.connections++;
    this.wakeAll();
    return client;
  }

  /**
   * A pooler in transaction mode accepts LISTEN, and may even return a connection's own notification. But it passes on
   * nothing while the connection is idle, so the caches would miss other replicas' writes.
   */
  async #checkHearing(client: pg.Client): Promise<void> {
    const heard = once(client, 'notification', { signal: AbortSignal.timeout(HEARS_WITHIN) }).catch(() => {});
    await this.#database.query('', `NOTIFY ${this.#echoChannel}`, []);
    if (!(await heard))
      throw new PodvigilError(
        'LISTEN hears nothing, as behind a pooler in transaction mode; use session mode',
      );
  }

  #publish({ pk, sk, brief, is, was }: News): void {
    const written = { pk, sk, brief: brief ? JSON.parse(brief) : undefined, indexes: indexesOf(is) };
    for (const follower of this.#followers) follower.publish(written, { indexes: indexesOf(was) });
  }
}

function indexesOf(partitions: Partitions): Written['indexes'] {
  const indexes: Written['indexes'] = {};
  for (const index of KEPT_INDEXES) {
    const partition = partitions[index];
    if (partition) indexes[index] = { partition };
  }
  return indexes;
}
