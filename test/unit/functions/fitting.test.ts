import { expect, test } from 'vitest';
import { fitting } from '../../../functions/api/http/paging.ts';

test("a list is cut to what Lambda's 6 MB can carry once it is escaped, and a small one is whole", () => {
  const pods = Array(5000).fill({
    labels: Object.fromEntries(Array.from({ length: 100 }, (_, i) => [i, 'value'])),
  });
  const listed = fitting(pods);

  expect(listed.length).toBeGreaterThan(1000);
  expect(JSON.stringify({ body: JSON.stringify({ pods: listed }) }).length).toBeLessThan(6e6);
  expect(fitting(pods.slice(0, 1000))).toHaveLength(1000);
});
