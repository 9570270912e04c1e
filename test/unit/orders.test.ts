import { test } from 'vitest';
import { EXAMPLES } from '../support/explorer/examples.ts';
import { checkPromises, exploreOrders } from '../support/explorer/properties.ts';
import { runScenario } from '../support/explorer/run.ts';
import { startReceiver } from '../support/receiver.ts';

exploreOrders({ seed: 1, numRuns: 18, maxSteps: 16 });

test.each(Object.keys(EXAMPLES))('the promises hold when %s', async (name) => {
  const receiver = await startReceiver();
  for (const scenario of EXAMPLES[name]) await runScenario(scenario, receiver, checkPromises);
});
