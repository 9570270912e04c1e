import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { runCli, startListening } from './cli.ts';
import { loadTemplate } from './cloudformation.ts';
import { ROOT } from './tools.ts';

/** Lists every name that users can depend on, one line each, from a built checkout of any release. */

/** Each key of a JSON Schema as a path, and each value that an enum allows. */
function pathsIn(schema, path, components = {}) {
  if (typeof schema !== 'object') return [];
  const walk = (child, suffix = '') => pathsIn(child, `${path}${suffix}`, components);
  if (schema.$ref) {
    const name = schema.$ref.split('/').at(-1);
    return components[name] ? [`${path}: ${name}`] : [];
  }
  return [
    ...Object.entries(schema.properties ?? {}).flatMap(([key, child]) => [
      `${path}.${key}`,
      ...walk(child, `.${key}`),
    ]),
    ...[...(schema.enum ?? []), ...(schema.const ? [schema.const] : [])].map((value) => `${path} = ${value}`),
    ...walk(schema.items, '[]'),
    ...walk(schema.additionalProperties, '.*'),
    ...[...(schema.anyOf ?? []), ...(schema.allOf ?? [])].flatMap((option) => walk(option)),
  ];
}

function httpNames({ paths, components: { schemas } }) {
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).flatMap(([method, { parameters, requestBody, responses }]) => {
      const route = `${method.toUpperCase()} ${path}`;
      const bodyOf = (message) => message?.content?.['application/json']?.schema;
      return [
        ...parameters.flatMap(({ name, schema }) => [
          `${route} ?${name}`,
          ...pathsIn(schema, `${route} ?${name}`),
        ]),
        ...pathsIn(bodyOf(requestBody), `${route} body`),
        ...Object.entries(responses).flatMap(([code, response]) =>
          code === 'default'
            ? response.description.match(/(?<=[:,] )[a-z-]+(?=[,.])/g).map((name) => `problem ${name}`)
            : [`${route} ${code}`, ...pathsIn(bodyOf(response), `${route} ${code}`, schemas)],
        ),
      ];
    }),
  );
  return [...routes, ...Object.entries(schemas).flatMap(([name, schema]) => pathsIn(schema, name, schemas))];
}

async function flagsOf(run, path = []) {
  const help = (await run([...path, '--help'])).stdout;
  const section = (title) =>
    help
      .split(`${title}:\n`)[1]
      ?.split('\n\n')[0]
      .split(/^(?= {2}\S)/m) ?? [];
  const command = ['podvigil', ...path].join(' ');
  const flags = section('Options').flatMap((entry) => {
    const names = entry
      .trim()
      .split(/ {2}| </)[0]
      .split(', ');
    const choices = entry.match(/\(choices:(.*?)(default:|\))/s)?.[1].match(/[\w-]+/g) ?? [];
    return [...names, ...choices.map((choice) => `${names.at(-1)} ${choice}`)];
  });
  const children = section('Commands').flatMap((entry) => entry.match(/^ {2}(?!help)(\w+)/)?.[1] ?? []);
  const below = await Promise.all(children.map((name) => flagsOf(run, [...path, name])));
  return [command, ...flags.map((flag) => `${command} ${flag}`), ...below.flat()];
}

const CALLS = [
  'select --pool default',
  'select --pool default -l no=such',
  'select --pool nope',
  'explain demo/nobody',
  'wait demo/ready-0',
  'wait demo/nobody --timeout 0',
  'wait start-error-no-bash/runner-0',
  'run --pool default -- false',
  'run --pool default -- no-such-command',
  'run --pool default --timeout 200ms -- sleep 60',
  'pods --url http://127.0.0.1:9',
  'pods --no-such-flag',
];

async function clientNames(root) {
  const client = await import(pathToFileURL(join(root, 'dist/client.js')));
  const methods = [client.Client.prototype, Object.getPrototypeOf(client.Client.prototype)].flatMap(
    Object.getOwnPropertyNames,
  );
  const read = (file) => readFileSync(join(root, 'dist/types', file), 'utf8');
  const [index, contract] = [read('client/index.d.ts'), read('shared/contract.d.ts')];
  const declarations = [
    contract,
    ...readdirSync(join(root, 'dist/types/client')).map((f) => read(`client/${f}`)),
  ];
  const exported = [
    ...[...index.matchAll(/^export (?:type )?\{(.*)\}/gm)].flatMap(([, list]) => list.match(/\b[A-Z]\w+/g)),
    ...[...contract.matchAll(/^export (?:declare )?\w+ (\w+)/gm)].map(([, name]) => name),
  ];
  const shapes = new Map(
    [
      ...declarations.join('\n').matchAll(/^export (?:interface|declare class) (\w+)(.*)\{\n([\s\S]*?)^\}/gm),
    ].map(([, name, heritage, body]) => [name, { heritage, body }]),
  );
  const membersOf = (name) => {
    const { heritage = '', body = '' } = shapes.get(name) ?? {};
    const parents = heritage.replace(/<.*?>/g, '').match(/\b[A-Z]\w+/g) ?? [];
    const own = [...body.matchAll(/^ {4}(?:readonly )?(\w+)/gm)].map(([, member]) => member);
    return [...own, ...parents.flatMap(membersOf)];
  };
  return [
    ...Object.keys(client),
    ...methods.map((name) => `Client#${name}`),
    ...exported.flatMap((name) => [`type ${name}`, ...membersOf(name).map((each) => `type ${name}.${each}`)]),
  ];
}

export async function publicNames(root) {
  const read = (file) => readFileSync(join(root, file), 'utf8');
  const command = [process.execPath, join(root, 'dist/podvigil.js')];
  const recording = join(ROOT, 'test/fixtures/cases/stories/start-error-no-bash.jsonl');
  const { api, url } = await startListening(['demo', recording, '--speed', '100'], { command });
  const run = (args) => runCli(args, { command, env: { PODVIGIL_URL: url } });
  const stack = loadTemplate(read('serverless.yml'));
  const { bin, exports } = JSON.parse(read('package.json'));
  const sections = {
    http: httpNames((await api('GET /openapi.json')).body),
    metrics: (await api('GET /metrics')).body.match(/(?<=^# TYPE ).*/gm),
    flags: [...(await flagsOf(run)), ...(await flagsOf(run, ['start']))],
    exitCodes: await Promise.all(CALLS.map(async (call) => `${call}: ${(await run(call.split(' '))).code}`)),
    config: pathsIn(JSON.parse(read('podvigil.schema.json')), ''),
    client: await clientNames(root),
    package: [...Object.keys(bin), ...Object.keys(exports)],
    chart: pathsIn(JSON.parse(read('infra/helm/podvigil/values.schema.json')), ''),
    stack: [
      ...Object.keys(stack.params.default).map((name) => `parameter ${name}`),
      ...Object.keys(stack.functions).map((name) => `function ${name}`),
      ...Object.keys(stack.provider.environment).map((name) => `variable ${name}`),
    ],
  };
  return Object.fromEntries(
    Object.entries(sections).map(([title, names]) => [title, [...new Set(names)].sort()]),
  );
}
