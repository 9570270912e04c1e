/** The stand-ins for GitLab and GitHub, for as long as a test lasts. */

import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { Ajv } from 'ajv';
import { expect, onTestFinished } from 'vitest';
import { gitHubStandIn, gitLabStandIn } from './ci-stand-ins.ts';

export { TOKEN } from './ci-stand-ins.ts';
export const startGitLab = () => gitLabStandIn(onTestFinished);
export const startGitHub = () => gitHubStandIn(onTestFinished, openApiCheck());

/** Checks each exchange against GitHub's own description. An answer may leave fields out, and may make none up. */
function openApiCheck() {
  const file = createRequire(import.meta.url).resolve('@octokit/openapi/generated/api.github.com.json');
  const description = JSON.parse(readFileSync(file, 'utf8'));
  const open = (node) =>
    node?.$ref
      ? open(
          node.$ref
            .split('/')
            .slice(1)
            .reduce((at, key) => at[key], description),
        )
      : node;
  const ajv = new Ajv({ strict: false, validateFormats: false });
  const faults = [];
  function compare(where, value, described) {
    const schema = open(described);
    const choices = schema?.oneOf ?? schema?.anyOf;
    if (!schema) faults.push(`${where} is not described`);
    else if (choices) compare(where, value, choices[0]);
    else if (Array.isArray(value)) for (const item of value) compare(where, item, schema.items);
    else if (value === null) schema.nullable || faults.push(`${where} cannot be null`);
    else if (typeof value === 'object')
      for (const [key, field] of Object.entries(value))
        compare(`${where}.${key}`, field, schema.properties?.[key]);
    else if (!ajv.validate({ type: schema.type, ...(schema.enum && { enum: schema.enum }) }, value))
      faults.push(`${where} cannot be ${value}`);
  }
  onTestFinished(() => expect(faults).toEqual([]));
  return (method, url, body, status, answer) => {
    const path = url.pathname.replace('/api/v3', '');
    const operation = Object.entries(description.paths)
      .filter(([template]) => path.match(`^${template.replace(/\{.*?\}/g, '[^/]+')}$`))
      .sort(([a], [b]) => a.split('{').length - b.split('{').length)[0]?.[1][method.toLowerCase()];
    if (!operation) return faults.push(`${method} ${path} is no route`);
    for (const name of url.searchParams.keys())
      if (!operation.parameters.some((each) => open(each).name === name))
        faults.push(`${path} takes no ${name}`);
    const schemaIn = (part) => open(part)?.content?.['application/json'].schema;
    for (const name of open(schemaIn(operation.requestBody))?.required ?? [])
      if (!body?.[name]) faults.push(`${path} needs ${name}`);
    if (body) compare(`${method} ${path}`, body, schemaIn(operation.requestBody));
    if (status < 300) compare(`${status} ${path}`, answer, schemaIn(operation.responses[status]));
  };
}
