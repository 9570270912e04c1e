import { LRUCache } from 'lru-cache';
import type { CiSystem } from '../../../shared/domain/settings/types.ts';
import type { Variables } from '../../../shared/domain/settings/variables.ts';
import { expandVariables } from '../../../shared/domain/settings/variables.ts';
import { digest } from '../../../shared/lib/digest.ts';
import type { CiClient } from './client.ts';

const MODULES = { gitlab: () => import('./gitlab.ts'), github: () => import('./github.ts') };

/** An App's client keeps its installations' tokens. */
const clients = new LRUCache<string, CiClient>({ max: 50 });

export async function clientOf(settings: CiSystem, variables: Variables): Promise<CiClient> {
  const { token, app } = settings;
  const system = {
    ...settings,
    token: token && expandVariables(token, variables),
    app: app && { ...app, privateKey: expandVariables(app.privateKey, variables) },
  };
  const key = digest(system);
  const client = clients.get(key) ?? (await MODULES[system.type]()).createClient(system);
  clients.set(key, client);
  return client;
}
