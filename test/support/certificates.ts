import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { temporaryFolder } from './cli.ts';

/** Certificates for *.builders.test and loopback from one authority, and a stranger's. Each has a folder, laid out like a TLS Secret. */
export function makeCertificates() {
  const root = temporaryFolder();
  function make(name, authority = undefined) {
    const folder = join(root, name);
    mkdirSync(folder);
    const files = { cert: join(folder, 'tls.crt'), key: join(folder, 'tls.key'), ca: join(folder, 'ca.crt') };
    execFileSync(
      'openssl',
      [
        ...'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'.split(' '),
        ...['-subj', `/CN=${name}`, '-addext', 'subjectAltName=DNS:*.builders.test,IP:127.0.0.1'],
        ...['-out', files.cert, '-keyout', files.key],
        ...(authority ? ['-CA', authority.files.cert, '-CAkey', authority.files.key] : []),
      ],
      { stdio: 'ignore' },
    );
    writeFileSync(files.ca, readFileSync((authority?.files ?? files).cert));
    const pem = Object.fromEntries(Object.entries(files).map(([part, file]) => [part, readFileSync(file)]));
    return { folder, files, pem };
  }
  const authority = make('authority');
  const [gateway, client, pod] = ['gateway', 'client', 'pod'].map((name) => make(name, authority));
  return { gateway, client, pod, stranger: make('stranger') };
}
