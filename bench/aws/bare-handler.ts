import { DynamoDBClient, GetItemCommand } from '@aws-sdk/client-dynamodb';
import middy from '@middy/core';

/** The least that a middy function with a table can be. It is imported, and never called. */

const client = new DynamoDBClient();

export const handler = middy(() => client.send(new GetItemCommand({ TableName: 'none', Key: {} })));
