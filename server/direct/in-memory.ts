import { memoryBackend } from '../../shared/adapters/memory-backend.ts';
import { configFrom } from '../../shared/config/load.ts';
import { bundledAssets } from '../lifetime.ts';
import { type Service, type ServiceOptions, startService } from '../service.ts';

/** A service with one pool over the namespace, which keeps nothing. */
export const startInMemory = (
  namespace: string,
  token: string,
  host: Pick<ServiceOptions, 'cluster' | 'clock' | 'skew' | 'log'>,
): Promise<Service> =>
  startService({
    ...host,
    config: configFrom({ pools: { default: { namespace } } }),
    backend: memoryBackend(host.clock, host.log),
    host: '127.0.0.1',
    port: 0,
    variables: { PODVIGIL_TOKEN: token },
    assets: bundledAssets,
  });
