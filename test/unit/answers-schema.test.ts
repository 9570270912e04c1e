import { expect, test } from 'vitest';
import { answersSchema } from '../../scripts/answers-schema.mjs';

test('the schemas of the OpenAPI document are current; `npm run schema` renews them', async () => {
  await expect(answersSchema()).toMatchFileSnapshot('../../functions/api/routing/answers.schema.json');
}, 60_000);
