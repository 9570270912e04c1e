/** @import { Serverless, Settings } from './types.d.ts' */

/** Capacity that is set aside only when a parameter asks: a reservation fails on a small account, and warmth is billed. */

/** @param {Serverless['service']} service @param {Settings} settings */
export function setCapacityAside({ functions, resources }, { apiConcurrency, warmWrites }) {
  if (apiConcurrency && functions.api) functions.api.reservedConcurrency = apiConcurrency;
  if (!warmWrites) return;
  const { Properties } = /** @type {{ Properties: { GlobalSecondaryIndexes: object[] } }} */ (
    resources.Resources.Table
  );
  // A throttled index refuses writes to the table, so each needs as much as the table.
  for (const part of [Properties, ...Properties.GlobalSecondaryIndexes])
    Object.assign(part, { WarmThroughput: { WriteUnitsPerSecond: warmWrites } });
}
