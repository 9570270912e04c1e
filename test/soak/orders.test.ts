import { exploreOrders } from '../support/explorer/properties.ts';

exploreOrders({ seed: 2, numRuns: 400, maxSteps: 30 });
