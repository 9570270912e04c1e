import { readFileSync } from 'node:fs';
import type { CreateTableCommandInput } from '@aws-sdk/client-dynamodb';
import { loadTemplate } from './cloudformation.ts';

type Schema = Required<
  Pick<
    CreateTableCommandInput,
    'BillingMode' | 'KeySchema' | 'AttributeDefinitions' | 'GlobalSecondaryIndexes'
  >
>;

const text = readFileSync(new URL('../../infra/aws/table.yml', import.meta.url), 'utf8');
const template = loadTemplate(text) as { Resources: { Table: { Properties: Schema } } };
const { BillingMode, KeySchema, AttributeDefinitions, GlobalSecondaryIndexes } =
  template.Resources.Table.Properties;

/** The deployed table, in the properties that CloudFormation and CreateTable share. */
export const TABLE_SCHEMA = { BillingMode, KeySchema, AttributeDefinitions, GlobalSecondaryIndexes };
