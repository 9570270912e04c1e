import { expect, test } from 'vitest';
import { INDEXES, projectsSummary } from '../../shared/ports/table.ts';
import { TABLE_SCHEMA } from '../support/table-schema.ts';

const keySchema = (hash: string, range: string) => [
  { AttributeName: hash, KeyType: 'HASH' },
  { AttributeName: range, KeyType: 'RANGE' },
];

test('table.yml has the keys and indexes that the table port names', () => {
  expect(TABLE_SCHEMA.KeySchema).toEqual(keySchema('pk', 'sk'));
  expect(TABLE_SCHEMA.GlobalSecondaryIndexes).toEqual(
    INDEXES.map((index) => ({
      IndexName: index,
      KeySchema: keySchema(`${index}Pk`, `${index}Sk`),
      Projection: projectsSummary(index)
        ? { ProjectionType: 'INCLUDE', NonKeyAttributes: ['brief', 'ttl'] }
        : { ProjectionType: 'KEYS_ONLY' },
    })),
  );
});
