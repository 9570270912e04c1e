import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { chartConfigSchema } from '../../../scripts/chart-schema.mjs';
import { ROOT } from '../../support/tools.ts';

test("the chart's values schema agrees with podvigil.schema.json; `npm run schema` renews it", () => {
  const { definitions } = JSON.parse(
    readFileSync(join(ROOT, 'infra/helm/podvigil/values.schema.json'), 'utf8'),
  );
  expect(definitions.config).toEqual(chartConfigSchema());
});
