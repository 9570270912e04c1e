import { isSameJson, object } from '../lib/json.ts';
import type { Entry, IndexKey, Item, Key } from '../ports/table.ts';
import { sortableTime } from '../ports/table.ts';

/** The keys that all kinds of record share. */

/** The id of a record of which there is only one. */
export const SINGLETON_ID = 'only';

/** An id is `name`, or `parent|child` for records that are read together. */
export const idOf = ({ pk, sk }: Key): string =>
  pk.split('#').slice(2).join('#') + (sk === '-' ? '' : `|${sk}`);

export const kindOf = ({ pk }: Key): string | undefined => pk.split('#')[1];

export const DUE = 'due';

/** DynamoDB's `due` index carries keys only, and an expired item lingers in it, so the key says when it expires. */
export const dueKey = (kind: string, id: string, dueAt: number, expiresAt?: number): IndexKey => ({
  partition: DUE,
  sort: `${sortableTime(dueAt)}#${kind}#${id}${expiresAt === undefined ? '' : `#until=${Math.ceil(expiresAt)}`}`,
});

export const expiryIn = ({ sort }: Entry): number | undefined =>
  Number(sort.match(/#until=(\d+)$/)?.[1]) || undefined;

/** The time with which a sort key begins. */
export const timeIn = ({ sort }: Entry): number => Number.parseInt(sort, 10);

/** A partition of the `changed` index, by which one process learns of another's writes without reading a whole list. */
export const feedOf = (kind: string): string => `changed#${kind}`;

/** No cache reads a summary's digest, and it changes with every snapshot. */
const listing = (item: Item | undefined) => [
  item?.indexes.list?.partition,
  { ...object(item?.brief), digest: null },
];

/** An item moves to the end of its feed when what a list shows of it changes, and otherwise costs no write. */
export function feedKey(
  partition: string,
  item: Item,
  old: Item | undefined,
  now: number,
): IndexKey | undefined {
  if (isSameJson(listing(item), listing(old))) return old?.indexes.changed;
  return { partition, sort: `${sortableTime(now)} ${item.pk} ${item.indexes.list?.partition ?? ''}` };
}

/** Whether an entry of a feed says that its item is now in this partition of the `list` index. */
export const isListedIn = ({ sort }: Entry, partition: string): boolean => sort.endsWith(` ${partition}`);
