import { PermanentError } from '../lib/errors.ts';
import type { HostedBackend } from '../ports/backend.ts';
import type { Clock } from '../ports/clock.ts';
import type { Log } from '../ports/log.ts';
import { type Item, type Key, MAX_ITEM_BYTES, projectsSummary, type Table } from '../ports/table.ts';
import { inProcessBackend } from './in-process-backend.ts';

const copy = <T>(value: T): T => JSON.parse(JSON.stringify(value));

/** Every query reads every item, so it suits only the records of one pod or Job. */
export function memoryTable(): Table {
  const partitions = new Map<string, Map<string, Item>>();
  const find = ({ pk, sk }: Key) => partitions.get(pk)?.get(sk);
  const all = () => [...partitions.values()].flatMap((items) => [...items.values()]);
  const getMany = async (keys: Key[]) => copy(keys.flatMap((key) => find(key) ?? []));
  return {
    get: async (key) => (await getMany([key]))[0],
    getMany,
    async put(item) {
      if (Buffer.byteLength(JSON.stringify(item)) > MAX_ITEM_BYTES)
        throw new PermanentError(`the item ${item.pk} is larger than 400 KB`);
      if (item.version !== (find(item)?.version ?? 0) + 1) return false;
      partitions.set(item.pk, (partitions.get(item.pk) ?? new Map()).set(item.sk, copy(item)));
      return true;
    },
    async children(pk, after = '') {
      const later = [...(partitions.get(pk)?.keys() ?? [])].filter((sk) => sk > after).sort();
      return { items: await getMany(later.map((sk) => ({ pk, sk }))), more: false };
    },
    async query(index, partition, { above = '', below, descending, limit }) {
      const entries = all().flatMap(({ pk, sk, indexes, brief, expiresAt }) => {
        const key = indexes[index];
        if (key?.partition !== partition || key.sort <= above || (below && key.sort >= below)) return [];
        return { pk, sk, sort: key.sort, brief: projectsSummary(index) ? brief : undefined, expiresAt };
      });
      entries.sort((a, b) => (a.sort < b.sort === !descending ? -1 : 1));
      return { items: copy(entries.slice(0, limit)), more: entries.length > limit };
    },
    async *scan() {
      yield* copy(all());
    },
    close: async () => partitions.clear(),
  };
}

/** A backend that lasts as long as one command, and touches no disk. */
export function memoryBackend(clock: Clock, log: Log): HostedBackend {
  const options = { observationsPerBatch: 64, reapsAtOnce: 8, probe() {}, removeExpired: async () => false };
  return {
    ...inProcessBackend(options, clock, log).hosting,
    table: memoryTable(),
    place: 'memory',
  };
}
