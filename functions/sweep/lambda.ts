import { onLambda } from '../../shared/lambda/on-lambda.ts';
import { MINUTE } from '../../shared/lib/time.ts';
import { createHandler } from './handler.ts';

// The period is that of the schedule in serverless.yml.
export const handler = onLambda((deps) => createHandler(deps, MINUTE));
