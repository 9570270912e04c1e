import type { APIGatewayProxyEventV2 } from 'aws-lambda';
import { isObject, tryParseJson } from '../../../shared/lib/json.ts';
import { ApiError } from './problem.ts';

export const MAX_BODY_BYTES = 64 * 1024;

/** A parameter that is empty or null counts as left out. */
export function inputOf({
  rawQueryString,
  body,
  isBase64Encoded,
}: APIGatewayProxyEventV2): Record<string, unknown> {
  const bytes = Buffer.from(body ?? '', isBase64Encoded ? 'base64' : 'utf8');
  if (bytes.length > MAX_BODY_BYTES) throw new ApiError('body-too-large', 'A body may have 64 KB at most.');
  const fields = tryParseJson(bytes.toString().trim() || '{}');
  if (!isObject(fields)) throw new ApiError('invalid-request', 'The body must be a JSON object.');
  const given = [...new URLSearchParams(rawQueryString), ...Object.entries(fields)];
  return Object.fromEntries(given.filter(([, value]) => value !== '' && value !== null));
}
