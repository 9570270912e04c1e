import { onLambda } from '../../shared/lambda/on-lambda.ts';
import { createHandler } from './handler.ts';

export const handler = onLambda((deps) =>
  createHandler(deps, {
    // The URL is public, so a missing token must never mean an open door.
    withoutToken: 'refuse',
    assets: async () => (await import('podvigil:dashboard')).default,
  }),
);
