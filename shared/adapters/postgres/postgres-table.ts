import { PermanentError } from '../../lib/errors.ts';
import { MINUTE } from '../../lib/time.ts';
import {
  type Entry,
  type IndexName,
  type Item,
  type Key,
  MAX_ITEM_BYTES,
  type Page,
  projectsSummary,
  type Range,
  type Table,
} from '../../ports/table.ts';
import type { Database } from './database.ts';

const PAGE = 500;
/** Replicas hear of each other's writes, so nothing needs the change feed. */
export const KEPT_INDEXES = ['list', 'due', 'name', 'node'] as const;

interface EntryRow extends Key {
  brief?: string | null;
  expires_at?: number | null;
}

type Row = EntryRow &
  Record<`${(typeof KEPT_INDEXES)[number]}_${keyof Key}`, string | null> & {
    version: string;
    format: number;
    body: string;
  };

const COLUMNS = ['pk', 'sk', 'version', 'format', 'body', 'brief', 'expires_at'].concat(
  KEPT_INDEXES.flatMap((index) => [`${index}_pk`, `${index}_sk`]),
);
const VALUES = COLUMNS.map((_, i) => `$${i + 1}`);
const SELECT = `SELECT ${COLUMNS} FROM podvigil_items`;
const INSERT = `INSERT INTO podvigil_items (${COLUMNS}) VALUES (${VALUES}) ON CONFLICT DO NOTHING`;
const UPDATE = `UPDATE podvigil_items SET (${COLUMNS.slice(2)}) = (${VALUES.slice(2)})
  WHERE pk = $1 AND sk = $2 AND version = $3::bigint - 1`;

/** One row for each item, with a pair of columns for each index. The schema's trigger announces every write. */
export class PostgresTable implements Table {
  readonly #database: Database;
  readonly #onClose: () => unknown;

  constructor(database: Database, onClose: () => unknown = () => {}) {
    this.#database = database;
    this.#onClose = onClose;
  }

  async get({ pk, sk }: Key): Promise<Item | undefined> {
    return (await this.#select('get', 'WHERE pk = $1 AND sk = $2', [pk, sk]))[0];
  }

  async getMany(keys: Key[]): Promise<Item[]> {
    if (keys.length === 0) return [];
    return this.#select('get many', 'JOIN unnest($1::text[], $2::text[]) wanted (pk, sk) USING (pk, sk)', [
      keys.map(({ pk }) => pk),
      keys.map(({ sk }) => sk),
    ]);
  }

  async put({ pk, sk, version, format, expiresAt, indexes, ...item }: Item): Promise<boolean> {
    const [body, brief] = [JSON.stringify(item.body), JSON.stringify(item.brief)];
    if (Buffer.byteLength(body) + Buffer.byteLength(brief ?? '') > MAX_ITEM_BYTES)
      throw new PermanentError(`the item ${pk} is larger than 400 KB`);
    const places = KEPT_INDEXES.flatMap((index) => [indexes[index]?.partition, indexes[index]?.sort]);
    const values = [pk, sk, version, format, body, brief, expiresAt, ...places];
    const { rowCount } = await (version === 1
      ? this.#database.query('insert', INSERT, values)
      : this.#database.query('update', UPDATE, values));
    return rowCount === 1;
  }

  async children(pk: string, after = ''): Promise<Page<Item>> {
    const clause = `WHERE pk = $1 AND sk > $2 ORDER BY sk LIMIT ${PAGE}`;
    const items = await this.#select('children', clause, [pk, after]);
    return { items, more: items.length === PAGE };
  }

  async query(index: IndexName, partition: string, range: Range): Promise<Page<Entry>> {
    const { above = '', below = '\u{10ffff}', descending, limit } = range;
    const order = descending ? 'DESC' : 'ASC';
    const { rows } = await this.#database.query<EntryRow & { sort: string }>(
      `${index} ${order}`,
      `SELECT pk, sk, ${index}_sk AS sort ${projectsSummary(index) ? ', brief, expires_at' : ''}
        FROM podvigil_items WHERE ${index}_pk = $1 AND ${index}_sk > $2 AND ${index}_sk < $3
        ORDER BY sort ${order} LIMIT $4`,
      [partition, above, below, limit + 1],
    );
    const items = rows.slice(0, limit).map((row) => ({ ...commonOf(row), sort: row.sort }));
    return { items, more: rows.length > limit };
  }

  /** A cursor reads the table as it stood at one moment. */
  async *scan(): AsyncGenerator<Item> {
    const client = await this.#database.connect(MINUTE);
    try {
      await client.query(`BEGIN READ ONLY; DECLARE items NO SCROLL CURSOR FOR ${SELECT}`);
      for (;;) {
        const { rows } = await client.query<Row>('FETCH 100 FROM items');
        if (rows.length === 0) return;
        yield* rows.map(toItem);
      }
    } finally {
      await client.end();
    }
  }

  /** Removes one batch of what has expired, and says whether there may be more. Replicas take different rows. */
  async removeExpired(now: number): Promise<boolean> {
    const { rowCount } = await this.#database.query(
      'expire',
      `DELETE FROM podvigil_items WHERE (pk, sk) IN (
        SELECT pk, sk FROM podvigil_items WHERE expires_at < $1
        ORDER BY expires_at LIMIT ${PAGE} FOR UPDATE SKIP LOCKED)`,
      [now],
    );
    return rowCount === PAGE;
  }

  async close(): Promise<void> {
    await Promise.all([this.#onClose(), this.#database.close()]);
  }

  async #select(name: string, clause: string, values: unknown[]): Promise<Item[]> {
    return (await this.#database.query<Row>(name, `${SELECT} ${clause}`, values)).rows.map(toItem);
  }
}

const commonOf = ({ pk, sk, brief, expires_at }: EntryRow): Omit<Entry, 'sort'> => ({
  pk,
  sk,
  brief: brief ? JSON.parse(brief) : undefined,
  expiresAt: expires_at ?? undefined,
});

function toItem(row: Row): Item {
  const indexes: Item['indexes'] = {};
  for (const index of KEPT_INDEXES) {
    const [partition, sort] = [row[`${index}_pk`], row[`${index}_sk`]];
    if (partition !== null && sort !== null) indexes[index] = { partition, sort };
  }
  const { version, format, body } = row;
  return { ...commonOf(row), version: Number(version), format, body: JSON.parse(body), indexes };
}
