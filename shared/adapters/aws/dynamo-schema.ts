import type { CreateTableCommandInput } from '@aws-sdk/client-dynamodb';
import { INDEXES, projectsSummary } from '../../ports/table.ts';

const keySchema = (hash: string, range: string) => [
  { AttributeName: hash, KeyType: 'HASH' as const },
  { AttributeName: range, KeyType: 'RANGE' as const },
];

/** The table that `DynamoTable` expects, in the words that CloudFormation and CreateTable share. */
export const TABLE_SCHEMA = {
  BillingMode: 'PAY_PER_REQUEST',
  KeySchema: keySchema('pk', 'sk'),
  AttributeDefinitions: ['pk', 'sk', ...INDEXES.flatMap((index) => [`${index}Pk`, `${index}Sk`])].map(
    (AttributeName) => ({ AttributeName, AttributeType: 'S' as const }),
  ),
  GlobalSecondaryIndexes: INDEXES.map((index) => ({
    IndexName: index,
    KeySchema: keySchema(`${index}Pk`, `${index}Sk`),
    Projection: projectsSummary(index)
      ? { ProjectionType: 'INCLUDE' as const, NonKeyAttributes: ['brief', 'ttl'] }
      : { ProjectionType: 'KEYS_ONLY' as const },
  })),
} satisfies Omit<CreateTableCommandInput, 'TableName'>;
