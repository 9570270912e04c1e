import { SECOND } from '../../shared/lib/time.ts';
import { createLog, type Log, type LogLevel } from '../../shared/ports/log.ts';

const EXIT_WITHIN = 25 * SECOND;

export const stderrLog = (level: LogLevel): Log =>
  createLog((line) => process.stderr.write(`${line}\n`), level);

export const bundledAssets = async () => (await import('podvigil:dashboard')).default;

/** Resolves on SIGTERM or SIGINT. A second signal, or a drain that outlasts Kubernetes' grace, ends the process. */
export function stopSignal(): Promise<void> {
  return new Promise((resolve) => {
    let stopping = false;
    const stop = () => {
      if (stopping) process.exit(1);
      stopping = true;
      setTimeout(() => process.exit(1), EXIT_WITHIN).unref();
      resolve();
    };
    process.on('SIGTERM', stop).on('SIGINT', stop);
  });
}
