import * as z from 'zod';
import { object } from '../../../shared/lib/json.ts';
import { VERSION } from '../../../shared/lib/version.ts';
import type { Need } from '../access/authorize.ts';
import { PROBLEMS } from '../http/problem.ts';
import schemas from './answers.schema.json' with { type: 'json' };
import type { Route } from './route.ts';

const ref = (name: string) => ({ $ref: `#/components/schemas/${name}` });

/** Inputs are described by the schemas that validate them, and answers by what `npm run schema` makes of contract.ts. */
export function openApi(routes: Route[]) {
  const paths: Record<string, Record<string, unknown>> = {};
  for (const route of routes)
    paths[route.path] = { ...paths[route.path], [route.method.toLowerCase()]: operationOf(route) };
  return {
    openapi: '3.1.0',
    info: { title: 'podvigil', version: VERSION, license: { name: 'MIT', identifier: 'MIT' } },
    paths,
    components: {
      schemas,
      securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
    },
  };
}

const NEEDS: Partial<Record<Need, string>> = {
  read: 'A Kubernetes token needs get on pods, and is shown only the namespaces where it has that.',
  use: 'A Kubernetes token needs use on pools.podvigil.dev.',
  operate: "Needs the operator's token, or operate on pools.podvigil.dev across the cluster.",
};

function operationOf({ method, path, summary, needs, input, response, status }: Route) {
  const { $schema, ...schema } = z.toJSONSchema(input, { io: 'input' });
  const inPath = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({
    name,
    in: 'path',
    required: true,
    schema: { type: 'string' },
  }));
  const inQuery = Object.entries(schema.properties ?? {}).map(([name, each]) => ({
    name,
    in: 'query',
    required: schema.required?.includes(name) ?? false,
    description: object(each).description,
    schema: each,
  }));
  return {
    operationId: `${method.toLowerCase()}${path.replace(/\W+(\w?)/g, (_, first: string) => first.toUpperCase())}`,
    summary,
    description: NEEDS[needs],
    security: needs === 'anyone' ? [] : [{ token: [] }],
    parameters: method === 'POST' ? inPath : [...inPath, ...inQuery],
    requestBody: method === 'POST' ? { content: { 'application/json': { schema } } } : undefined,
    responses: {
      [status ?? 200]:
        status === 204
          ? { description: 'Done.' }
          : { description: summary, content: { 'application/json': { schema: ref(response) } } },
      default: {
        description: `A problem, whose code is one of: ${Object.keys(PROBLEMS).join(', ')}.`,
        content: { 'application/problem+json': { schema: ref('Problem') } },
      },
    },
  };
}
