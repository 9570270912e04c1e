import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Target } from '../../shared/adapters/kubernetes/kubeconfig.ts';
import { configFrom, loadConfig } from '../../shared/config/load.ts';
import type { Config } from '../../shared/domain/settings/types.ts';
import { digest } from '../../shared/lib/digest.ts';
import { messageOf, UsageError } from '../../shared/lib/errors.ts';

/** The flags that `serve` and `doctor` share, and what they come to. */
export interface ServiceFlags {
  config?: string;
  kubeconfig?: string;
  context?: string;
  namespace?: string;
  allNamespaces?: boolean;
  selector?: string;
  backend: 'embedded' | 'aws' | 'postgres';
  data?: string;
  host: string;
  port: number;
}

const DEFAULT_FILE = 'podvigil.yaml';

export function configFileOf({
  config,
  namespace,
  allNamespaces,
  selector,
}: ServiceFlags): string | undefined {
  const narrowed = namespace !== undefined || allNamespaces || selector !== undefined;
  if (config && narrowed)
    throw new UsageError(
      '-n, -A and -l make the one pool of a service with no config; with --config, put them in the file.',
    );
  return config ?? (!narrowed && existsSync(DEFAULT_FILE) ? DEFAULT_FILE : undefined);
}

export const configInFile = (file: string): Config => loadConfig(file, { variables: process.env });

/** With no config there is one pool, which deletes nothing and alerts nobody. */
export const configFromFlags = (
  { namespace, allNamespaces, selector }: ServiceFlags,
  contextNamespace: string,
): Config =>
  configFrom({
    pools: { default: { namespace: allNamespaces ? '*' : (namespace ?? contextNamespace), selector } },
  });

/** In a folder of release 0.1, which went by the server's origin alone, this names the one server that has it now. */
const OWNER_FILE = 'server';

/** By default each cluster and config has its own folder, so that one's pods are never taken for another's. */
export function dataFolderOf(
  flags: ServiceFlags,
  { server }: Target,
  file: string | undefined,
  config: Config,
): string {
  if (flags.data !== undefined) return flags.data;
  const home = process.env.XDG_STATE_HOME || join(homedir(), '.local', 'state');
  const scope = file
    ? resolve(file)
    : config.pools.map(({ namespaces, selectorText }) => [namespaces, selectorText]);
  const own = join(home, 'podvigil', digest({ server }, scope));
  const inherited = join(home, 'podvigil', digest(new URL(server).origin, scope));
  const inherits = !existsSync(own) && existsSync(inherited) && (ownerOf(inherited) ?? server) === server;
  return inherits ? inherited : own;
}

/** The same folder, but an inherited one is marked, so that no other server under that origin takes it too. */
export function claimDataFolder(...choice: Parameters<typeof dataFolderOf>): string {
  const [flags, { server }] = choice;
  const folder = dataFolderOf(...choice);
  if (flags.data !== undefined || !existsSync(folder) || ownerOf(folder)) return folder;
  try {
    writeFileSync(join(folder, OWNER_FILE), `${server}\n`);
  } catch (error) {
    throw new UsageError(
      `cannot use ${folder} for data: ${messageOf(error)}. Choose another folder with --data.`,
    );
  }
  return folder;
}

function ownerOf(folder: string): string | undefined {
  const file = join(folder, OWNER_FILE);
  return (existsSync(file) && readFileSync(file, 'utf8').trim()) || undefined;
}
