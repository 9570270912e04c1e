import type { BackendFlags } from '../../../server/backends.ts';
import { CliCommand, type FlagGroup } from '../../command.ts';
import { BACKENDS } from '../../service-flags.ts';

const tableFlags: FlagGroup = (command) =>
  command
    .choice('--backend <backend>', 'where the table is', BACKENDS, 'embedded')
    .option('--data <folder>', "the embedded backend's folder");

export const exportCommand = new CliCommand('export [file]', 'write all stored data to a file, or to stdout')
  .examples(
    'podvigil export --data /var/lib/podvigil backup.jsonl',
    'podvigil export --backend postgres | gzip > backup.jsonl.gz',
  )
  .with(tableFlags)
  .action(async (file: string | undefined, flags: BackendFlags) =>
    (await import('./export.ts')).exportTo(file ?? '-', flags),
  );

export const importCommand = new CliCommand('import <file>', 'store the data of an export; - is stdin')
  .examples(
    'podvigil import --data /var/lib/podvigil backup.jsonl',
    'podvigil export --data /var/lib/podvigil | podvigil import --backend postgres -',
  )
  .with(tableFlags)
  .option('--overwrite', 'mix with the data that is there; where both have a record, the export wins')
  .action(async (file: string, flags: BackendFlags & { overwrite?: boolean }) =>
    (await import('./import.ts')).importFrom(file, flags),
  );
