import { onLambda } from '../../shared/lambda/on-lambda.ts';
import { createHandler } from './handler.ts';

export const handler = onLambda(createHandler);
