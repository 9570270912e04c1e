import { readFileSync } from 'node:fs';
import { createSecureContext, type SecureContext, type SecureContextOptions } from 'node:tls';
import { messageOf, UsageError } from '../shared/lib/errors.ts';
import { MINUTE } from '../shared/lib/time.ts';
import type { Log } from '../shared/ports/log.ts';

const READ_EVERY = MINUTE;

type Files = { cert?: string; key?: string; ca?: string };

interface Certificates {
  options: SecureContextOptions;
  secureContext: SecureContext;
}

/** Throws if the files cannot be read, or do not fit together. */
function read(files: Files): Certificates {
  const named = Object.entries(files).filter(([, file]) => file !== undefined);
  try {
    const options = Object.fromEntries(named.map(([part, file]) => [part, readFileSync(file)]));
    return { options, secureContext: createSecureContext(options) };
  } catch (error) {
    throw new UsageError(`cannot use ${named.map(([, file]) => file).join(', ')}: ${messageOf(error)}`);
  }
}

/** Certificates are renewed in place, and a half-written pair must not replace a good one. */
export function followCertificates(files: Files, log: Log, onRenewal = () => {}): () => Certificates {
  let certificates = read(files);
  setInterval(() => {
    try {
      certificates = read(files);
      onRenewal();
    } catch (error) {
      log.warn('the certificates stay as they were', {}, error);
    }
  }, READ_EVERY).unref();
  return () => certificates;
}
