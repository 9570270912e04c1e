import type { APIGatewayProxyEventV2 } from 'aws-lambda';
import { onLambda } from '../../shared/lambda/on-lambda.ts';
import type { Invocation } from '../../shared/ports/invocation.ts';
import { createHandler } from './handler.ts';
import type { SocketEvent } from './waiting/socket-handler.ts';
import { answerSocket, isSocketEvent } from './waiting/socket-handler.ts';

export const handler = onLambda((deps) => {
  const answerHttp = createHandler(deps, {
    // The URL is public, so a missing token must never mean an open door.
    withoutToken: 'refuse',
    assets: async () => (await import('podvigil:dashboard')).default,
  });
  return (event: APIGatewayProxyEventV2 | SocketEvent, context: Invocation) =>
    isSocketEvent(event) ? answerSocket(deps, event) : answerHttp(event, context);
});
