import { buildStamp } from '../../shared/lambda/build-stamp.ts';
import { onLambda } from '../../shared/lambda/on-lambda.ts';
import { createHandler } from './handler.ts';

export const handler = onLambda((deps) => createHandler(deps, buildStamp(import.meta.url, process.env)));
