/** Counts what AWS bills, by the rules that DynamoDB documents for item sizes and secondary indexes. */

import type { AttributeValue } from '@aws-sdk/client-dynamodb';
import { TABLE_SCHEMA } from '../../test/support/table-schema.ts';
import { sum } from '../support/measure.ts';

export type Attributes = Record<string, AttributeValue>;

export interface Usage {
  sqs: number;
  reads: number;
  writes: number;
  invocations: number;
  /** API Gateway's HTTP requests and socket messages. */
  gateway: number;
  socketMinutes: number;
  logBytes: number;
}

const NOTHING: Usage = {
  sqs: 0,
  reads: 0,
  writes: 0,
  invocations: 0,
  gateway: 0,
  socketMinutes: 0,
  logBytes: 0,
};
/** CloudWatch adds this to each line. */
const LINE_BYTES = 26;
/** Assumed: Lambda's own START, END and REPORT lines. */
const INVOCATION_LOG_BYTES = 270 + 3 * LINE_BYTES;

function sizeOfValue({ S, N, B }: AttributeValue): number {
  return N === undefined ? (B?.length ?? Buffer.byteLength(S ?? '')) : Math.ceil(N.length / 2) + 1;
}

export const sizeOf = (item: Attributes = {}): number =>
  sum(Object.entries(item).map(([name, value]) => name.length + sizeOfValue(value)));

const writeUnits = (...items: (Attributes | undefined)[]) => Math.ceil(Math.max(...items.map(sizeOf)) / 1024);

export class Meter {
  usage = { ...NOTHING };
  /** Write units by where they land: `table`, or an index's partition such as `list live`. */
  writesTo = new Map<string, number>();

  invoked(times = 1): void {
    this.usage.invocations += times;
    this.usage.logBytes += times * INVOCATION_LOG_BYTES;
  }

  logged(line: string): void {
    this.usage.logBytes += Buffer.byteLength(line) + LINE_BYTES;
  }

  /** A read that finds nothing costs as much as a small one. */
  read(items: (Attributes | undefined)[], consistent: boolean): void {
    this.usage.reads += Math.max(1, Math.ceil(sum(items.map(sizeOf)) / 4096)) * (consistent ? 1 : 0.5);
  }

  /** A write whose condition fails is billed too. */
  refusedWrite(item: Attributes): void {
    this.#add('table', writeUnits(item));
  }

  /** An index entry is written if it changes, and twice if it moves. */
  write(old: Attributes | undefined, item: Attributes): void {
    this.#add('table', writeUnits(old, item));
    for (const { IndexName: index, Projection } of TABLE_SCHEMA.GlobalSecondaryIndexes) {
      const [hash, sort] = [`${index}Pk`, `${index}Sk`];
      const names = ['pk', 'sk', hash, sort, ...(Projection?.NonKeyAttributes ?? [])];
      const [was, is] = [old, item].map(
        (each) =>
          each?.[hash] && Object.fromEntries(Object.entries(each).filter(([name]) => names.includes(name))),
      );
      const place = (entry: Attributes) => `${index} ${entry[hash]?.S?.split('#')[1]}`;
      const differs = (name: string) => JSON.stringify(was?.[name]) !== JSON.stringify(is?.[name]);
      if (differs(hash) || differs(sort)) {
        for (const entry of [was, is]) if (entry) this.#add(place(entry), writeUnits(entry));
      } else if (is && names.some(differs)) this.#add(place(is), writeUnits(was, is));
    }
  }

  reset(): void {
    this.usage = { ...NOTHING };
    this.writesTo = new Map();
  }

  #add(place: string, units: number): void {
    this.usage.writes += units;
    this.writesTo.set(place, (this.writesTo.get(place) ?? 0) + units);
  }
}

export const UNITS = Object.keys(NOTHING) as (keyof Usage)[];

export function scaled(usage: Usage, by: number, plus = NOTHING): Usage {
  const result = { ...plus };
  for (const unit of UNITS) result[unit] += usage[unit] * by;
  return result;
}
