// A worker keeps its modules from one file to the next, since loading them costs more than most files' tests do.
// So each file leaves behind nothing of its own.
import { afterAll, vi } from 'vitest';
import { stopFullPlane } from './control-plane.ts';

afterAll(async () => {
  vi.useRealTimers();
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
  await stopFullPlane();
});
