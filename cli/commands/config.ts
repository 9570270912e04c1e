import { plural } from '../../shared/lib/text.ts';
import { CliCommand } from '../command.ts';
import { outputFlag } from '../flags.ts';
import { show } from '../output/terminal.ts';

const checkCommand = new CliCommand('check [file]', 'check a config as serve would; it needs no cluster')
  .examples('podvigil config check', 'podvigil config check deploy/podvigil.yaml --no-secrets')
  .option('--no-secrets', 'leave ${NAME} unread in the secrets of sinks and CI systems')
  .with(outputFlag)
  .action(async (given: string | undefined, flags: { output?: string; secrets: boolean }) => {
    const { loadConfig } = await import('../../shared/config/load.ts');
    const file = given ?? 'podvigil.yaml';
    const { pools, alerts } = loadConfig(file, { variables: process.env, deferSecrets: !flags.secrets });
    show(
      flags,
      { file, pools: pools.map(({ name }) => name), sinks: alerts.map(({ name }) => name) },
      () => `${file} is valid: ${plural(pools.length, 'pool')}, ${plural(alerts.length, 'sink')}.`,
    );
  });

export const configCommand = new CliCommand('config', 'check a config file')
  .examples('podvigil config check podvigil.yaml')
  .addCommand(checkCommand);
