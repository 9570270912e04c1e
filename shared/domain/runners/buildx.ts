import type { Runner } from './runner.ts';

/** A daemon that many builds share. No label tells its pods from others, and nothing on them names a build. */
export const buildx: Runner = {
  title: 'buildx',
  selectors: [],
  containers: ['buildkitd'],
  port: 1234,
  hasJob: () => false,
  reapAtOnce: true,
};
