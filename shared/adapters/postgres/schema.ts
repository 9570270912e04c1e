import type pg from 'pg';
import { NewerFormatError, UsageError } from '../../lib/errors.ts';
import { MINUTE } from '../../lib/time.ts';
import type { Database } from './database.ts';

/**
 * Each step runs once, in a transaction. Never change a released one. The replicas of the release before go on
 * running during an upgrade, so a step must leave what they use.
 */
const MIGRATIONS = [
  // JSON is kept as text, since jsonb refuses the \u0000 that a saved log may hold.
  `CREATE TABLE podvigil_schema (version integer PRIMARY KEY);
  CREATE TABLE podvigil_items (
    pk text COLLATE "C", sk text COLLATE "C", PRIMARY KEY (pk, sk),
    version bigint NOT NULL, format integer NOT NULL,
    body text NOT NULL, brief text, expires_at double precision,
    list_pk text COLLATE "C", list_sk text COLLATE "C",
    due_pk text COLLATE "C", due_sk text COLLATE "C",
    name_pk text COLLATE "C", name_sk text COLLATE "C",
    node_pk text COLLATE "C", node_sk text COLLATE "C"
  );
  CREATE INDEX ON podvigil_items (list_pk, list_sk) WHERE list_pk IS NOT NULL;
  CREATE INDEX ON podvigil_items (due_pk, due_sk) WHERE due_pk IS NOT NULL;
  CREATE INDEX ON podvigil_items (name_pk, name_sk) WHERE name_pk IS NOT NULL;
  CREATE INDEX ON podvigil_items (node_pk, node_sk) WHERE node_pk IS NOT NULL;
  CREATE INDEX ON podvigil_items (expires_at) WHERE expires_at IS NOT NULL;

  CREATE FUNCTION podvigil_announce() RETURNS trigger LANGUAGE plpgsql AS $$
  DECLARE
    news text := json_build_object(
      'pk', coalesce(NEW.pk, OLD.pk), 'sk', coalesce(NEW.sk, OLD.sk), 'brief', NEW.brief,
      'is', json_build_object('list', NEW.list_pk, 'due', NEW.due_pk, 'name', NEW.name_pk, 'node', NEW.node_pk),
      'was', json_build_object('list', OLD.list_pk, 'due', OLD.due_pk, 'name', OLD.name_pk, 'node', OLD.node_pk));
    -- A payload stops at 8,000 bytes, and a character takes up to four.
    size constant integer := 1990;
    last integer := (length(news) - 1) / size;
  BEGIN
    FOR part IN 0..last LOOP
      -- The row and the countdown make each payload unique: a transaction sends equal ones only once.
      PERFORM pg_notify('podvigil_' || TG_RELID,
        concat(last - part, coalesce(NEW.ctid, OLD.ctid), ' ', substr(news, part * size + 1, size)));
    END LOOP;
    RETURN NULL;
  END $$;
  CREATE TRIGGER announce AFTER INSERT OR UPDATE OR DELETE ON podvigil_items
    FOR EACH ROW EXECUTE FUNCTION podvigil_announce();`,
];

export const SCHEMA_VERSION = MIGRATIONS.length;
const OLDEST_SERVER = 14;
/** Any number that nothing else in the database locks: "podv" in ASCII. */
const LOCK = 0x706f6476;

export interface Survey {
  server: number;
  /** 0 where podvigil has never run. */
  version: number;
  mayWrite: boolean;
}

/** Looks and changes nothing. It throws for a database that this release cannot use. */
export async function survey(client: pg.Client): Promise<Survey> {
  const { rows } = await client.query<{ server: number; encoding: string; made: boolean; may: boolean }>(
    `SELECT current_setting('server_version_num')::integer / 10000 AS server,
      current_setting('server_encoding') AS encoding,
      to_regclass('podvigil_schema') IS NOT NULL AS made,
      current_setting('transaction_read_only') = 'off' AND coalesce(
        (SELECT bool_and(has_table_privilege(to_regclass('podvigil_items'), verb))
          FROM unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) verb),
        has_schema_privilege(current_schema(), 'CREATE'), false) AS may`,
  );
  const { server = 0, encoding, made, may = false } = rows[0] ?? {};
  if (server < OLDEST_SERVER)
    throw new UsageError(`the server is PostgreSQL ${server}, and podvigil needs ${OLDEST_SERVER} or later`);
  if (encoding !== 'UTF8')
    throw new UsageError(`the database's encoding is ${encoding}; create one with ENCODING 'UTF8'`);
  const version = made ? ((await client.query('SELECT FROM podvigil_schema')).rowCount ?? 0) : 0;
  if (version > SCHEMA_VERSION)
    throw new NewerFormatError(
      `the database has schema ${version}, and this podvigil knows up to ${SCHEMA_VERSION}. It was made by a newer release: upgrade podvigil.`,
    );
  return { server, version, mayWrite: may };
}

/** Replicas that start together take turns, and all but the first find nothing to do. */
export async function migrate(database: Database): Promise<void> {
  const client = await database.connect(5 * MINUTE);
  try {
    await client.query(`SELECT pg_advisory_lock(${LOCK})`);
    const { version } = await survey(client);
    // The statements of one query are one transaction.
    for (const [done, step] of MIGRATIONS.entries())
      if (done >= version) await client.query(`${step}; INSERT INTO podvigil_schema VALUES (${done + 1})`);
  } finally {
    await client.end();
  }
}
