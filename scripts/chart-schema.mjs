import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { applyEdits, modify } from 'jsonc-parser';

// Derives the `config` of the chart's values schema from podvigil.schema.json. `npm run schema` renews both.

const fileAt = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));

/** Only the service can judge a value that holds a variable. */
const VARIABLE = { type: 'string', pattern: '\\$\\{\\w+\\}' };

function forHelm({ $schema, description, default: _, format, ...schema }) {
  if (schema.properties) return { ...schema, properties: mapValues(schema.properties, forHelm) };
  if (schema.items) return { ...schema, items: forHelm(schema.items) };
  return schema.type === 'object' ? schema : { if: VARIABLE, else: schema };
}

const orNull = (schema) => ({ ...schema, type: [schema.type, 'null'] });
const extended = (schema, properties) => ({ ...schema, properties: { ...schema.properties, ...properties } });

/** Helm reads a bare on or off as a boolean. */
const withBareMode = (schema) =>
  orNull(extended(schema, { mode: { if: { type: 'boolean' }, else: schema.properties.mode } }));

export function chartConfigSchema() {
  const source = JSON.parse(readFileSync(fileAt('podvigil.schema.json'), 'utf8'));
  const { required, ...config } = forHelm(source);
  const { pools, alerts, reaper, ci } = config.properties;
  const pool = forHelm(pools.additionalProperties);
  const { reap } = pool.properties;
  const items = extended(pool, {
    name: { type: ['string', 'number'], pattern: pools.propertyNames.pattern },
    reap: withBareMode(reap),
  });
  const properties = {
    ...config.properties,
    // A list, whose pools each have a name, or a map.
    pools: {
      type: ['array', 'object', 'null'],
      items,
      allOf: [{ items: { required: ['name'] } }],
      propertyNames: pools.propertyNames,
      additionalProperties: { $ref: '#/definitions/config/properties/pools/items' },
    },
    alerts: orNull(alerts),
    reaper: orNull(reaper),
    ci: orNull({ ...ci, items: extended(ci.items, { rerun: withBareMode(ci.items.properties.rerun) }) }),
  };
  return { ...config, properties };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const file = fileAt('infra/helm/podvigil/values.schema.json');
  const text = readFileSync(file, 'utf8');
  writeFileSync(file, applyEdits(text, modify(text, ['definitions', 'config'], chartConfigSchema(), {})));
}
