import type { Deps } from './deps.ts';

/** Each configured CI system, with its present trouble if it has any. */
export const readCiSystems = ({ config, store }: Deps) =>
  Promise.all(
    config.ci.map(async ({ name, type }) => ({
      name,
      type,
      trouble: (await store.ciTrouble.get(name))?.trouble,
    })),
  );
