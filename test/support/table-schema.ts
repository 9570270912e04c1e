import { readFileSync } from 'node:fs';
import type { CreateTableCommandInput } from '@aws-sdk/client-dynamodb';
import { parse } from 'yaml';

type Schema = Required<
  Pick<
    CreateTableCommandInput,
    'BillingMode' | 'KeySchema' | 'AttributeDefinitions' | 'GlobalSecondaryIndexes'
  >
>;

const text = readFileSync(new URL('../../infra/aws/table.yml', import.meta.url), 'utf8');
// The log level keeps the parser from warning of CloudFormation's tags.
const template: { Resources: { Table: { Properties: Schema } } } = parse(text, { logLevel: 'error' });
const { BillingMode, KeySchema, AttributeDefinitions, GlobalSecondaryIndexes } =
  template.Resources.Table.Properties;

/** The deployed table, in the properties that CloudFormation and CreateTable share. */
export const TABLE_SCHEMA = { BillingMode, KeySchema, AttributeDefinitions, GlobalSecondaryIndexes };
