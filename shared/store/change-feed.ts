import { isSameJson } from '../lib/json.ts';
import { type IndexKey, type Item, sortableTime } from '../ports/table.ts';

/** The `changed` index, by which one process learns of another's writes without reading a whole list again. */

export const feedOf = (kind: string): string => `changed#${kind}`;

const listing = (item: Item | undefined) => [item?.indexes.list?.partition, item?.brief];

/** An item moves to the end of its feed when what a list shows of it changes, and otherwise costs no write. */
export function placeInFeed(
  partition: string,
  item: Item,
  old: Item | undefined,
  now: number,
): IndexKey | undefined {
  if (isSameJson(listing(item), listing(old))) return old?.indexes.changed;
  return { partition, sort: `${sortableTime(now)} ${item.pk} ${item.indexes.list?.partition ?? ''}` };
}

/** Whether an entry of a feed says that its item is now in this partition of the `list` index. */
export const isListedIn = (sort: string, partition: string): boolean => sort.endsWith(` ${partition}`);
