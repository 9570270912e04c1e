import { localArn } from './template.mjs';

/** The right to post to the sockets of the WebSocket API, which serverless makes from the api function's events. */
export const RING_RIGHT = {
  Effect: /** @type {const} */ ('Allow'),
  Action: ['execute-api:ManageConnections'],
  Resource: [localArn('execute-api', '${WebsocketsApi}/*/POST/@connections/*')],
};

/**
 * As serverless writes it, any API Gateway of any account may call the function, and cfn-lint objects to its DependsOn.
 * @param {{ DependsOn?: unknown, Properties?: object } | undefined} permission
 */
export function narrowPermission(permission) {
  if (!permission) return;
  delete permission.DependsOn;
  permission.Properties = {
    ...permission.Properties,
    SourceArn: localArn('execute-api', '${WebsocketsApi}/*'),
  };
}
