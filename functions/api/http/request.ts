import type { APIGatewayProxyEventV2 } from 'aws-lambda';
import { isObject } from '../../../shared/lib/json.ts';
import { ApiError } from './problem.ts';

export const MAX_BODY_BYTES = 64 * 1024;

/** A parameter that is empty or null counts as left out. */
export function inputOf({
  rawQueryString,
  body,
  isBase64Encoded,
}: APIGatewayProxyEventV2): Record<string, unknown> {
  const given: [string, unknown][] = [...new URLSearchParams(rawQueryString)];
  const bytes = body ? Buffer.from(body, isBase64Encoded ? 'base64' : 'utf8') : undefined;
  if (bytes && bytes.length > MAX_BODY_BYTES)
    throw new ApiError('body-too-large', 'A body may have 64 KB at most.');
  if (bytes) given.push(...Object.entries(parseBody(bytes.toString().trim() || '{}')));
  return Object.fromEntries(given.filter(([, value]) => value !== '' && value !== null));
}

function parseBody(text: string): object {
  try {
    const body: unknown = JSON.parse(text);
    if (isObject(body)) return body;
  } catch {
    // Answered below, like any other body that is not an object.
  }
  throw new ApiError('invalid-request', 'The body must be a JSON object.');
}
