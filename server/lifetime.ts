import { createLog } from '../shared/adapters/json-log.ts';
import { DiskFullError, UnavailableError } from '../shared/lib/errors.ts';
import { SECOND } from '../shared/lib/time.ts';
import type { Log, LogLevel } from '../shared/ports/log.ts';

const EXIT_WITHIN = 25 * SECOND;

export function stderrLog(level: LogLevel): Log {
  const log = createLog((line) => process.stderr.write(`${line}\n`), level);
  // The backend reports a full disk, or a database that is away, once. Everything else that fails of it would drown that line.
  const at =
    (usual: LogLevel): Log[LogLevel] =>
    (message, fields, error) =>
      log[error instanceof DiskFullError || error instanceof UnavailableError ? 'debug' : usual](
        message,
        fields,
        error,
      );
  return { ...log, warn: at('warn'), error: at('error') };
}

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
