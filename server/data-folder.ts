import { existsSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Config } from '../shared/domain/settings/types.ts';
import { digest } from '../shared/lib/digest.ts';
import { messageOf, UsageError } from '../shared/lib/errors.ts';

export interface DataFolder {
  path: string;
  /** Where the data lies until `serve` next starts, if a 0.1 release stored it. */
  former?: string;
}

/** Clusters behind one proxy could share a folder of 0.1, and this file names the server that took it. */
const OWNER_FILE = 'server';

/** One folder for each API server and `cluster` name, so that neither moving nor changing a config loses its data. */
export function defaultDataFolder(server: string, config: Config, file: string | undefined): DataFolder {
  const home = join(process.env.XDG_STATE_HOME || join(homedir(), '.local', 'state'), 'podvigil');
  const path = join(home, `${config.cluster}-${digest(server)}`);
  const former = formerFolder(home, server, config, file);
  // Either may hold a pause of the reaper, so neither is passed over.
  if (former && existsSync(path))
    throw new UsageError(
      `this cluster has two data folders: ${path}, and ${former} from an earlier release. Move away the one that you do not want, or choose one with --data.`,
    );
  return { path, former };
}

/** The lock keeps the folder from being renamed under a podvigil that still runs on it. */
export async function settleDataFolder({ path, former }: DataFolder): Promise<string> {
  if (!former) return path;
  const { lockFolder } = await import('../shared/adapters/embedded/data-lock.ts');
  await lockFolder(former)();
  try {
    renameSync(former, path);
    rmSync(join(path, OWNER_FILE), { force: true });
  } catch (error) {
    throw new UsageError(`cannot rename ${former} to ${path}: ${messageOf(error)}. Name it with --data.`);
  }
  return path;
}

/** Its name is a digest of the server or its origin, and of the config's path or the flags. So only those find it. */
function formerFolder(home: string, server: string, { pools }: Config, file: string | undefined) {
  const scope = file
    ? resolve(file)
    : pools.map(({ namespaces, selectorText }) => [namespaces, selectorText]);
  const ownerIn = (marker: string) => (existsSync(marker) && readFileSync(marker, 'utf8').trim()) || server;
  return [{ server }, new URL(server).origin]
    .map((cluster) => join(home, digest(cluster, scope)))
    .find((folder) => existsSync(join(folder, 'table.mdb')) && ownerIn(join(folder, OWNER_FILE)) === server);
}
