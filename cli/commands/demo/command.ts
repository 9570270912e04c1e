import type { Command } from 'commander';
import { asNumber, subcommand } from '../../flags.ts';
import { withAddress } from '../../service-flags.ts';
import type { DemoFlags } from './demo.ts';

export function addDemoCommand(program: Command): void {
  withAddress(
    subcommand(program, 'demo [RECORDING...]', 'run the service on recordings, with no cluster', [
      'podvigil demo',
      'podvigil demo incident.jsonl --speed 10',
    ]),
  )
    .option('--speed <factor>', 'play this many times as fast', asNumber(1, 1000), 1)
    .option('--container <name>', 'the main container of the recorded pods')
    .action(async (files: string[], flags: DemoFlags) => (await import('./demo.ts')).demo(files, flags));
}
