import pg from 'pg';
import { messageOf, PermanentError, UnavailableError } from '../../lib/errors.ts';
import { MINUTE, SECOND } from '../../lib/time.ts';
import type { Address } from './address.ts';

const CONNECTIONS = 10;
/** Half of a client's deadline, so that it gets a 503 and not silence. */
const DEADLINE = 5 * SECOND;
/** The classes of SQLSTATE that blame the data: a wrong value, a broken constraint, a key that is too long. */
const BAD_DATA = /^(22|23|54)/;
/** The driver's error has no code. */
const NO_TLS = /server does not support SSL/;

/** The connections to PostgreSQL. Every call has a deadline, and fails with an error that says whether to try again. */
export class Database {
  /** Called whenever a call finds the database away. */
  onFailure: (error: unknown) => void = () => {};
  readonly #address: Address;
  readonly #pool: pg.Pool;

  constructor(address: Address) {
    this.#address = address;
    this.#pool = new pg.Pool({
      ...optionsOf(address.url, DEADLINE),
      max: CONNECTIONS,
      idleTimeoutMillis: MINUTE,
      onConnect: (client) => limitStatements(client, DEADLINE),
    });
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
    const { url, urlWithoutTls } = this.#address;
    return this.#connectTo(url, deadlineMs).catch((error) => {
      if (!urlWithoutTls || !NO_TLS.test(messageOf(error))) throw error;
      return this.#connectTo(urlWithoutTls, deadlineMs);
    });
  }

  failure(error: unknown): UnavailableError {
    this.onFailure(error);
    return new UnavailableError(`the database cannot be used: ${messageOf(error)}`);
  }

  async close(): Promise<void> {
    if (!this.#pool.ending) await this.#pool.end();
  }

  async #connectTo(url: string, deadlineMs: number): Promise<pg.Client> {
    const client = new pg.Client(optionsOf(url, deadlineMs));
    // Its queries fail with the same error.
    client.on('error', () => {});
    try {
      await client.connect();
      await limitStatements(client, deadlineMs);
    } catch (error) {
      void client.end();
      throw error;
    }
    // The pool cannot try two URLs. It follows these connections, one of which comes first after any start or outage.
    this.#pool.options.connectionString = url;
    return client;
  }
}

const optionsOf = (connectionString: string, deadlineMs: number): pg.ClientConfig => ({
  connectionString,
  fallback_application_name: 'podvigil',
  connectionTimeoutMillis: DEADLINE,
  query_timeout: deadlineMs,
});

/**
 * The server gives up too, so that a write which was reported as failed does not land much later. This is a statement
 * because PgBouncer refuses a connection that has it among its startup parameters.
 */
const limitStatements = (client: pg.ClientBase, deadlineMs: number) =>
  client.query(`SET statement_timeout = ${deadlineMs}`);

/** PostgreSQL's text has no NUL. No stored key has one either, but a request may ask for one that does. */
const withoutNul = (value: unknown): unknown =>
  Array.isArray(value)
    ? value.map(withoutNul)
    : typeof value === 'string'
      ? value.replaceAll('\0', '\ufffd')
      : value;
