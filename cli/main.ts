#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { VERSION } from '../shared/lib/version.ts';
import { addAlertsCommand } from './commands/alerts.ts';
import { addDemoCommand } from './commands/demo/command.ts';
import { addDoctorCommand } from './commands/doctor/command.ts';
import { addExplainCommand } from './commands/explain/command.ts';
import { addHistoryCommand } from './commands/history.ts';
import { addPodsCommand } from './commands/pods.ts';
import { addReapCommand } from './commands/reap.ts';
import { addRedriveCommand } from './commands/redrive/command.ts';
import { addRunCommand } from './commands/run/command.ts';
import { addSelectCommand } from './commands/select.ts';
import { addServeCommand } from './commands/serve.ts';
import { addStartCommand } from './commands/start.ts';
import { addWaitCommand } from './commands/wait.ts';
import { EXIT, report } from './exit.ts';

// The AWS SDK warns of Node 20 on every start, but it is bundled, so the user has nothing to upgrade.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
// A bundled dependency's deprecations are not the user's to mend either.
process.noDeprecation = true;
// `podvigil pods | head` is not an error, and a service must outlive the reader of its log.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

const program = new Command('podvigil')
  .description(
    'Looks after Kubernetes runner pods: picks live ones, explains dead ones, reaps them and alerts.',
  )
  .version(VERSION)
  .enablePositionalOptions()
  .showHelpAfterError('Add --help to see how it is called.')
  .addHelpText(
    'after',
    '\nExamples:\n  podvigil demo\n  podvigil serve -n ci -l app=runner\n  kubectl get pods,events,nodes -o json | podvigil explain -f -',
  )
  .exitOverride();
// In the order of --help.
addServeCommand(program);
addDemoCommand(program);
addStartCommand(program);
addDoctorCommand(program);
addRedriveCommand(program);
addPodsCommand(program);
addHistoryCommand(program);
addSelectCommand(program);
addExplainCommand(program);
addWaitCommand(program);
addRunCommand(program);
addReapCommand(program);
addAlertsCommand(program);
// V8 lets a heap grow to four times what is live before it collects, which a service with a memory limit cannot afford.
program.hook('preAction', async (_, command) => {
  if (['serve', 'start'].includes(command.name()))
    (await import('node:v8')).setFlagsFromString('--heap-growing-percent=60');
});

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode && EXIT.usage;
  // A start that failed half-way may have left timers and sockets behind.
  else process.exit(report(error));
}
