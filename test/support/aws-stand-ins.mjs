import { once } from 'node:events';
import dynalite from 'dynalite';
import { buildApp } from 'fauxqs';

// DynamoDB and SQS stand-ins, in a process of their own so that they take no time from the service under test.

const dynamo = dynalite({ createTableMs: 0 }).listen(0, '127.0.0.1');
await once(dynamo, 'listening');
process.on('disconnect', () => process.exit());
process.send({
  AWS_ENDPOINT_URL_DYNAMODB: `http://127.0.0.1:${dynamo.address().port}`,
  AWS_ENDPOINT_URL_SQS: await buildApp({ logger: false }).listen({ host: '127.0.0.1', port: 0 }),
});
