import { Client, ProblemError, type ServiceStatus, UnreachableError } from '../../../client/index.ts';
import type { ServiceFlags } from '../../../server/settings.ts';
import { messageOf } from '../../../shared/lib/errors.ts';
import { isLoopback } from '../../../shared/lib/urls.ts';
import type { ClientFlags } from '../../flags.ts';
import { type Diagnosis, fail, ok, warn } from './check.ts';

const SHORTEST_TOKEN = 16;

export function checkToken({ host }: ServiceFlags, audience: string | undefined): Diagnosis {
  const token = process.env.PODVIGIL_TOKEN?.trim();
  const clientToken = process.env.PODVIGIL_CLIENT_TOKEN?.trim();
  const fix = 'export PODVIGIL_TOKEN=$(openssl rand -hex 32)';
  if (!token && audience) return ok(`Kubernetes tokens for the audience ${audience}`);
  if (!token && !isLoopback(host)) return fail(`listening on ${host} needs PODVIGIL_TOKEN`, fix);
  if (!token && clientToken)
    return warn('only PODVIGIL_CLIENT_TOKEN is set, so nobody can read logs, pause or silence', fix);
  if (!token) return ok('none, so the service answers this machine only');
  if (token === clientToken)
    return fail('PODVIGIL_CLIENT_TOKEN is the same as PODVIGIL_TOKEN, so clients are operators', fix);
  return token.length < SHORTEST_TOKEN
    ? warn('PODVIGIL_TOKEN is short enough to guess', fix)
    : ok('PODVIGIL_TOKEN is set');
}

/** Where this machine would reach `serve` with these flags. */
function ownUrl({ host, port }: ServiceFlags): string {
  const address = host === '0.0.0.0' || host === '::' ? '127.0.0.1' : host;
  return `http://${/^[^[].*:|^:/.test(address) ? `[${address}]` : address}:${port}`;
}

export async function checkService(flags: ServiceFlags & ClientFlags): Promise<Diagnosis> {
  const named = flags.url || process.env.PODVIGIL_URL;
  if (!named && flags.port === 0) return ok('none to look for, since --port 0 takes a free port');
  const url = named || ownUrl(flags);
  try {
    const client = new Client({ url, requestTimeout: '3s' });
    const status = await client.request<ServiceStatus>('GET', '/v1/status');
    const {
      caughtUp,
      storageFault,
      behind: [trouble],
    } = status;
    if (storageFault)
      return fail(`${client.url} can store nothing: ${storageFault}`, 'It carries on once there is room.');
    if (caughtUp && trouble)
      return warn(
        `${client.url} cannot follow namespace ${trouble.namespace}: ${trouble.reason}`,
        'GET /v1/status lists every such namespace.',
      );
    return caughtUp
      ? ok(`${client.url} is caught up with the cluster`)
      : warn(`${client.url} is not caught up with the cluster`, 'Its log says which watch fails.');
  } catch (error) {
    if (error instanceof UnreachableError)
      return named
        ? fail(error.message, 'Start it with podvigil serve, or mend the URL.')
        : ok(`none is running at ${url} yet`);
    if (!(error instanceof ProblemError))
      return fail(messageOf(error), 'Mend --url, PODVIGIL_URL or PODVIGIL_TOKEN.');
    return error.problem.status >= 500
      ? fail(`${url} answered: ${error.message}`, 'Its log says why.')
      : fail(
          `${url} refused: ${error.message}`,
          'Set PODVIGIL_TOKEN to the token that the service was given.',
        );
  }
}
