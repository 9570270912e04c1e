import type { APIGatewayProxyStructuredResultV2 as Reply } from 'aws-lambda';
import type * as z from 'zod';
import type { Answers } from '../../../shared/contract.ts';
import { poolNamed } from '../../../shared/domain/settings/pools.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import { object, string } from '../../../shared/lib/json.ts';
import { nearest, oneLine, truncate } from '../../../shared/lib/text.ts';
import type { Need } from '../access/authorize.ts';
import { authorize } from '../access/authorize.ts';
import type { Caller } from '../access/caller.ts';
import type { Reach } from '../http/inputs.ts';
import { ApiError } from '../http/problem.ts';
import { type Given, mergeRepeats } from '../http/request.ts';
import { seal, unseal } from '../http/seal.ts';
import type { Api } from '../pools/caches.ts';
import type { Waiting } from '../waiting/wait.ts';

export interface Call<Input> {
  api: Api;
  /** The query and the body, as one. */
  input: Input;
  params: Record<string, string | undefined>;
  caller: Caller;
  waiting: Waiting;
}

type Method = 'GET' | 'POST' | 'PUT' | 'DELETE';

interface Description {
  endpoint: `${Method} ${string}`;
  summary: string;
  needs: Need;
  status?: 201 | 204;
}

/** One declaration both validates a route's input and describes it in the OpenAPI document. */
export interface Route extends Description {
  method: Method;
  path: string;
  input: z.ZodObject;
  response: keyof Answers;
  run(call: Call<Given>): Promise<Reply>;
}

export const jsonReply = (body: unknown, statusCode = 200): Reply => ({
  statusCode,
  headers: {
    'content-type': 'application/json',
    'cache-control': 'no-store',
    'x-content-type-options': 'nosniff',
  },
  body: JSON.stringify(body),
});

export function route<Schema extends z.ZodObject, Name extends keyof Answers>(
  declaration: Description & {
    input: Schema;
    response: Name;
    handle(call: Call<z.output<Schema> & Reach>): Promise<Answers[Name]>;
  },
): Route {
  const { endpoint, input: schema, needs, status, handle } = declaration;
  const [method, path] = endpoint.split(' ') as [Method, string];
  const names = Object.keys(schema.shape);
  return {
    ...declaration,
    method,
    path,
    async run(call) {
      const given = mergeRepeats(call.input, names);
      const key = names.includes('cursor') && (await call.api.installation()).key;
      if (key && typeof given.cursor === 'string') given.cursor = unseal(given.cursor, key, path);
      const parsed = schema.safeParse(given);
      if (!parsed.success) throw invalid(parsed.error.issues[0], names);
      const reach = await authorize(call.api, call.caller, needs, {
        path,
        params: call.params,
        input: parsed.data,
      });
      const response = await handle({ ...call, input: Object.assign(parsed.data, reach) });
      if (status === 204) return { statusCode: status };
      const cursor = key && string(object(response).cursor);
      return jsonReply(key && cursor ? { ...response, cursor: seal(cursor, key, path) } : response, status);
    },
  };
}

function invalid(issue: z.core.$ZodIssue | undefined, names: string[]): ApiError {
  const [unknown] = issue?.code === 'unrecognized_keys' ? issue.keys : [];
  const suggestion =
    unknown !== undefined && names.length > 0 ? `; did you mean "${nearest(unknown, names)}"?` : '.';
  const detail =
    unknown === undefined
      ? `${String(issue?.path[0] ?? 'The request')}: ${issue?.message}.`
      : `Unknown parameter "${truncate(unknown, 64)}"${suggestion}`;
  return new ApiError(issue?.path[0] === 'cursor' ? 'invalid-cursor' : 'invalid-request', oneLine(detail));
}

export function poolOf({ config }: Api, name: string | undefined): Pool {
  const pool = poolNamed(config, name);
  if (pool) return pool;
  // With many teams, which pools there are is not everyone's business.
  const others = config.audience
    ? ''
    : ` The pools are: ${config.pools.map((each) => each.name).join(', ')}.`;
  throw new ApiError('pool-not-found', `There is no pool "${oneLine(truncate(name ?? '', 64))}".${others}`);
}
