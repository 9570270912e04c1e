#!/usr/bin/env node

import { CommanderError } from 'commander';
import { VERSION } from '../shared/lib/version.ts';
import { CliCommand } from './command.ts';
import { alertsCommand } from './commands/alerts.ts';
import { exportCommand, importCommand } from './commands/backup/command.ts';
import { configCommand } from './commands/config.ts';
import { doctorCommand } from './commands/doctor/command.ts';
import { explainCommand } from './commands/explain.ts';
import { gatewayCommand } from './commands/gateway.ts';
import { deathsCommand, historyCommand } from './commands/history.ts';
import { leasesCommand } from './commands/leases.ts';
import { nodesCommand } from './commands/nodes.ts';
import { planDrainCommand } from './commands/plan-drain.ts';
import { podsCommand } from './commands/pods.ts';
import { reapCommand } from './commands/reap.ts';
import { redriveCommand } from './commands/redrive/command.ts';
import { releaseCommand } from './commands/release.ts';
import { reportCommand } from './commands/report.ts';
import { rerunsCommand } from './commands/reruns.ts';
import { runCommand } from './commands/run/command.ts';
import { selectCommand } from './commands/select.ts';
import { demoCommand, serveCommand, startCommand } from './commands/serve.ts';
import { sizeCommand } from './commands/size.ts';
import { waitCommand } from './commands/wait.ts';
import { EXIT, report } from './exit.ts';

// The AWS SDK warns of Node 20 on every start, but it is bundled, so the user has nothing to upgrade.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
// A bundled dependency's deprecations are not the user's to mend either.
process.noDeprecation = true;
// `podvigil pods | head` is not an error, and a service must outlive the reader of its log.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

const program = new CliCommand(
  'podvigil',
  'Looks after Kubernetes runner pods: picks live ones, explains dead ones, reaps them and alerts.',
)
  .version(VERSION)
  .examples(
    'podvigil demo',
    'podvigil serve -n ci -l app=runner',
    'kubectl get pods,events,nodes -o json | podvigil explain -f -',
  );
for (const command of [
  serveCommand,
  gatewayCommand,
  demoCommand,
  doctorCommand,
  configCommand,
  redriveCommand,
  podsCommand,
  leasesCommand,
  historyCommand,
  deathsCommand,
  reportCommand,
  sizeCommand,
  nodesCommand,
  planDrainCommand,
  selectCommand,
  explainCommand,
  waitCommand,
  runCommand,
  releaseCommand,
  reapCommand,
  rerunsCommand,
  alertsCommand,
  exportCommand,
  importCommand,
])
  program.addCommand(command);
program.addCommand(startCommand, { hidden: true });
// V8 lets a heap grow to four times what is live before it collects, which a service with a memory limit cannot afford.
program.hook('preAction', async (_, command) => {
  if (!['serve', 'start'].includes(command.name())) return;
  const { setFlagsFromString } = await import('node:v8');
  setFlagsFromString('--heap-growing-percent=60');
  // Records outlast a commit and are then replaced. Taken for long-lived, they would be made where collecting costs most.
  setFlagsFromString('--no-allocation-site-pretenuring');
});

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode && EXIT.usage;
  // A start that failed half-way may have left timers and sockets behind.
  else process.exit(report(error));
}
