import type { DemoFlags } from '../../server/demo/demo.ts';
import { asNumber, CliCommand } from '../command.ts';
import { addressFlags } from '../service-flags.ts';

export const demoCommand = new CliCommand(
  'demo [RECORDING...]',
  'run the service on recordings, with no cluster',
)
  .examples('podvigil demo', 'podvigil demo incident.jsonl --speed 10')
  .with(addressFlags)
  .option('--speed <factor>', 'play this many times as fast', asNumber(1, 1000), 1)
  .option('--container <name>', 'the main container of the recorded pods')
  .action(async (files: string[], flags: DemoFlags) =>
    (await import('../../server/demo/demo.ts')).demo(files, flags),
  );
