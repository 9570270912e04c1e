import { configFileOf, configFromFlags, configInFile, type ServiceFlags } from '../../../server/settings.ts';
import { findCluster, type Target } from '../../../shared/adapters/kubernetes/kubeconfig.ts';
import type { Config } from '../../../shared/domain/settings/types.ts';
import { messageOf } from '../../../shared/lib/errors.ts';
import { paint } from '../../../shared/lib/terminal.ts';
import { plainText, plural } from '../../../shared/lib/text.ts';
import { EXIT } from '../../exit.ts';
import type { ClientFlags } from '../../flags.ts';
import { show } from '../../output/terminal.ts';
import { checkBackend } from './backend.ts';
import { checkBudgets, holdsDrains } from './budgets.ts';
import { type Check, type Diagnosis, fail, ok, skip } from './check.ts';
import { checkCi } from './ci.ts';
import { checkCluster, checkNamespaces, checkRights, clusterFault } from './cluster.ts';
import { checkService, checkToken } from './service.ts';

const STYLES = { ok: 'green', warn: 'yellow', fail: 'red', skip: 'dim' } as const;

/** Checks what `serve` would need with the same flags, and says how to mend each fault. It changes nothing. */
export async function doctor(flags: ServiceFlags & ClientFlags): Promise<void> {
  const file = configFileOf(flags);
  const [target, cluster] = await reach(flags);
  const [config, settings] = readConfig(flags, file, target);
  const reached = cluster.status === 'fail' ? undefined : target;
  const findings: [Check['name'], Diagnosis | Diagnosis[]][] = [
    ['cluster', cluster],
    ['config', [settings, ...(config && reached ? await checkNamespaces(config, reached) : [])]],
    [
      'rights',
      config && reached
        ? await checkRights(config, reached).catch(clusterFault)
        : skip(`needs the ${config ? 'cluster' : 'config'}`),
    ],
    [
      'budgets',
      config?.pools.some(holdsDrains) && reached
        ? await checkBudgets(config, reached).catch(clusterFault)
        : [],
    ],
    ['backend', config ? await checkBackend(flags, file, config, target?.server) : skip('needs the config')],
    ['token', checkToken(flags, config?.audience)],
    ['ci', await Promise.all(config?.ci.map(checkCi) ?? [])],
    ['service', await checkService(flags)],
  ];
  const checks = findings.flatMap(([name, found]) =>
    [found].flat().map((each): Check => ({ name, ...each })),
  );

  show(flags, { checks }, () => checks.map(format).join('\n'));
  if (checks.some(({ status }) => status === 'fail')) process.exitCode = config ? EXIT.failure : EXIT.usage;
}

export const format = ({ name, status, detail, fix }: Check) =>
  `${paint(STYLES[status], status.padEnd(5))}${name.padEnd(9)}${plainText(fix ? `${detail}\n${fix}` : detail).replaceAll('\n', `\n${' '.repeat(14)}`)}`;

/** A cluster that does not answer still names the default namespace and data folder. */
async function reach(flags: ServiceFlags): Promise<[Target | undefined, Diagnosis]> {
  try {
    const target = findCluster(flags, process.env);
    return [target, await checkCluster(target).catch(clusterFault)];
  } catch (error) {
    return [undefined, clusterFault(error)];
  }
}

function readConfig(flags: ServiceFlags, file?: string, target?: Target): [Config | undefined, Diagnosis] {
  try {
    const config = file ? configInFile(file) : configFromFlags(flags, target?.namespace ?? 'default');
    const { pools, alerts } = config;
    return [
      config,
      ok(`${file ?? 'no file'}: ${plural(pools.length, 'pool')}, ${plural(alerts.length, 'sink')}`),
    ];
  } catch (error) {
    const fix = file ? 'Mend what is named above; podvigil.schema.json lists every key.' : 'Mend -n or -l.';
    return [undefined, fail(messageOf(error), fix)];
  }
}
