import pg from 'pg';
import { messageOf, PermanentError, UnavailableError } from '../../lib/errors.ts';
import { MINUTE, SECOND } from '../../lib/time.ts';
import type { Address } from './address.ts';

const CONNECTIONS = 10;
/** Half of a client's deadline, so that it gets a 503 and not silence. */
const DEADLINE = 5 * SECOND;
/** The classes of SQLSTATE that blame the data: a wrong value, a broken constraint, a key that is too long. */
const BAD_DATA = /^(22|23|54)/;

/** The connections to PostgreSQL. Every call has a deadline, and fails with an error that says whether to try again. */
export class Database {
  /** Called whenever a call finds the database away. */
  onFailure: (error: unknown) => void = () => {};
  readonly #url: string;
  readonly #pool: pg.Pool;

  constructor({ url }: Address) {
    this.#url = url;
    this.#pool = new pg.Pool({ ...this.#options(DEADLINE), max: CONNECTIONS, idleTimeoutMillis: MINUTE });
    // The pool drops an idle connection that breaks, and the next query opens another.
    this.#pool.on('error', () => {});
  }

  /** A statement with a name is planned once for each connection. */
  async query<Row extends object>(name: string, text: string, values: unknown[]) {
    try {
      return await this.#pool.query<Row>({ name, text, values: values.map(withoutNul) });
    } catch (error) {
      if (error instanceof pg.DatabaseError && BAD_DATA.test(error.code ?? ''))
        throw new PermanentError(`the database refused a record: ${error.message}`);
      throw this.failure(error);
    }
  }

  /** A connection outside the pool, for what needs a session. The caller ends it. */
  async connect(deadlineMs = DEADLINE): Promise<pg.Client> {
    const client = new pg.Client(this.#options(deadlineMs));
    // Its queries fail with the same error.
    client.on('error', () => {});
    await client.connect();
    return client;
  }

  failure(error: unknown): UnavailableError {
    this.onFailure(error);
    return new UnavailableError(`the database cannot be used: ${messageOf(error)}`);
  }

  async close(): Promise<void> {
    if (!this.#pool.ending) await this.#pool.end();
  }

  #options(deadlineMs: number): pg.ClientConfig {
    return {
      connectionString: this.#url,
      fallback_application_name: 'podvigil',
      connectionTimeoutMillis: DEADLINE,
      query_timeout: deadlineMs,
      // The server gives up too, so that a write which was reported as failed does not land much later.
      statement_timeout: deadlineMs,
    };
  }
}

/** PostgreSQL's text has no NUL. No stored key has one either, but a request may ask for one that does. */
const withoutNul = (value: unknown): unknown =>
  Array.isArray(value)
    ? value.map(withoutNul)
    : typeof value === 'string'
      ? value.replaceAll('\0', '\ufffd')
      : value;
