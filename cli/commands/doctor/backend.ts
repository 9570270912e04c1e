import { ADAPTERS, type BackendFlags } from '../../../server/backends.ts';
import { defaultDataFolder } from '../../../server/data-folder.ts';
import { stderrLog } from '../../../server/lifetime.ts';
import type { Config } from '../../../shared/domain/settings/types.ts';
import { messageOf, NewerFormatError } from '../../../shared/lib/errors.ts';
import { systemClock } from '../../../shared/ports/clock.ts';
import { SINGLETON_ID } from '../../../shared/store/keys.ts';
import { openStore } from '../../../shared/store/store.ts';
import { type Diagnosis, fail, ok, skip } from './check.ts';

export async function checkBackend(
  { backend, data }: BackendFlags,
  file: string | undefined,
  config: Config,
  server: string | undefined,
): Promise<Diagnosis | Diagnosis[]> {
  if (backend !== 'embedded' || data !== undefined) return diagnose({ backend, data }, config);
  if (!server) return skip('needs the cluster, or --data');
  try {
    const { path, former } = defaultDataFolder(server, config, file);
    const found = await diagnose({ backend, data: former ?? path }, config);
    return former ? [...found, ok(`serve will rename that folder to ${path}`)] : found;
  } catch (error) {
    return fail(messageOf(error), 'podvigil export --data FOLDER shows what each holds.');
  }
}

async function diagnose({ backend, data }: BackendFlags, { cluster }: Config): Promise<Diagnosis[]> {
  const { check } = await ADAPTERS[backend]();
  const found = await check({ data, variables: process.env }, async (open) => {
    const opened = await open(systemClock, stderrLog('error'));
    await openStore(opened, cluster, systemClock)
      .status.get(SINGLETON_ID)
      .finally(() => opened.table.close());
  });
  return found.map(({ detail, fix, error }) =>
    fix
      ? fail(
          detail,
          error instanceof NewerFormatError ? 'Run the release that wrote it, or a later one.' : fix,
        )
      : ok(detail),
  );
}
