import { consumerOnLambda } from '../../shared/lambda/on-lambda.ts';
import { createHandler } from './handler.ts';

export const handler = consumerOnLambda(createHandler, process.env.PODVIGIL_CI_QUEUE_URL);
