/** `explain -f` and `explain --log`, which need no service. */

import { type Explanation, explainFile, explainLog } from '../../offline/explain-file.ts';
import { parseSelector } from '../../shared/domain/labels/selector.ts';
import { poolNamed } from '../../shared/domain/settings/pools.ts';
import type { Config } from '../../shared/domain/settings/types.ts';
import type { PodRef } from '../../shared/domain/snapshots/types.ts';
import { UsageError } from '../../shared/lib/errors.ts';
import { podName } from '../../shared/lib/terminal.ts';
import { oneLine } from '../../shared/lib/text.ts';
import type { ClientFlags } from '../flags.ts';
import { printError, show } from '../output/terminal.ts';
import { describeVerdict } from '../output/verdict.ts';

export interface FileFlags {
  uid?: string;
  file?: string;
  log?: string;
  config?: string;
  pool?: string;
  now?: number;
  container?: string;
}

/** A log alone has no labels by which to find its pool. A pool that is chosen takes every pod. */
async function configOf({ config: file, pool: name, file: input }: FileFlags): Promise<Config | undefined> {
  if (file === undefined) {
    if (name !== undefined) throw new UsageError('--pool goes with --config.');
    return undefined;
  }
  const { loadConfig } = await import('../../shared/config/load.ts');
  const config = loadConfig(file, { variables: process.env, deferSecrets: true });
  if (name === undefined && input !== undefined) return config;
  const [first, second] = config.pools;
  const pool = name === undefined ? !second && first : poolNamed(config, name);
  if (!pool)
    throw new UsageError(
      `--pool must name one of the config's pools: ${config.pools.map((each) => each.name).join(', ')}.`,
    );
  return { ...config, pools: [{ ...pool, namespaces: '*', selectors: [parseSelector('')] }] };
}

export async function explainFiles(pod: string | undefined, flags: ClientFlags & FileFlags): Promise<void> {
  const { file, log, uid } = flags;
  if (file === '-' && log === '-') throw new UsageError('Only one of -f and --log can read standard input.');
  if (file === undefined && (pod || uid || flags.container))
    throw new UsageError('A log alone takes no pod, --uid or --container. Give its pod with -f.');
  const isWanted = (ref: PodRef) =>
    (!pod || pod === ref.name || pod === podName(ref)) && (!uid || uid === ref.uid);
  const options = { ...flags, config: await configOf(flags), isWanted, warn: printError };
  const found = await (file === undefined ? explainLog(log ?? '', options) : explainFile(file, options));

  // In a dump of many pods, the healthy ones would bury the rest.
  const isFine = ({ verdict }: Explanation) => found.length > 5 && verdict.state === 'ready' && !verdict.risk;
  const fine = found.filter(isFine).length;
  const text = () =>
    [
      ...found
        .filter((each) => !isFine(each))
        .map(({ verdict, ...rest }) => describeVerdict({ ...verdict, ...rest })),
      ...(fine > 0 ? [`${fine} of ${found.length} pods are ready, and are not shown.`] : []),
    ].join('\n\n');
  const wanted = [pod, uid && `with the UID ${uid}`].filter(Boolean).join(' ');
  show(
    flags,
    found.map(({ verdict, logLine }) => ({ ...verdict, logLine })),
    text,
    wanted ? `The input names no pod ${oneLine(wanted)}.` : 'The input names no pods.',
  );
}
