import { startService } from '../../server/service.ts';

/** The service in this process, on a free loopback port and with no dashboard. */
export const startOnLoopback = (options) =>
  startService({ host: '127.0.0.1', port: 0, variables: {}, assets: async () => ({}), ...options });
