import { withEarlyRetries } from '../../shared/lambda/early-retries.ts';
import { onLambda } from '../../shared/lambda/on-lambda.ts';
import { createHandler } from './handler.ts';

export const handler = onLambda(withEarlyRetries(createHandler, process.env.PODVIGIL_OBSERVATIONS_QUEUE_URL));
