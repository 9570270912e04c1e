import { existsSync } from 'node:fs';
import { configFrom, loadConfig } from '../shared/config/load.ts';
import type { Config } from '../shared/domain/settings/types.ts';
import { UsageError } from '../shared/lib/errors.ts';
import type { LogLevel } from '../shared/ports/log.ts';
import type { BackendFlags } from './backends.ts';

/** The flags that `serve` and `doctor` share, and what they come to. */
export interface ServiceFlags extends BackendFlags {
  config?: string;
  kubeconfig?: string;
  context?: string;
  namespace?: string;
  allNamespaces?: boolean;
  selector?: string;
  host: string;
  port: number;
}

export interface ServeFlags extends ServiceFlags {
  logLevel: LogLevel;
  watchConfig?: boolean;
  shutdownDelay?: number;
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
