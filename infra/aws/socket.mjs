import { localArn } from './template.mjs';

/** The right to post to the sockets of the WebSocket API, which serverless makes from the api function's events. */
export const RING_RIGHT = {
  Effect: /** @type {const} */ ('Allow'),
  Action: ['execute-api:ManageConnections'],
  Resource: [localArn('execute-api', '${WebsocketsApi}/*/POST/@connections/*')],
};
