import { DEFAULT_URL } from '../client/connection.ts';
import { STRATEGIES } from '../shared/contract.ts';
import { UsageError } from '../shared/lib/errors.ts';
import type { FlagGroup } from './command.ts';

/** The flags that the commands share. */

export interface ClientFlags {
  url?: string;
  output?: 'json' | 'text';
}

export interface PodFilterFlags {
  namespace?: string;
  selector?: string;
}

export interface ListFlags extends ClientFlags, PodFilterFlags {
  pool?: string;
  state?: string;
  cause?: string;
  node?: string;
}

export const urlFlag: FlagGroup = (command) =>
  command.option('--url <url>', `the service (default: $PODVIGIL_URL or ${DEFAULT_URL})`);

export const outputFlag: FlagGroup = (command) =>
  command.choice('-o, --output <format>', 'how to print', ['text', 'json']);

export const clientFlags: FlagGroup = (command) => command.with(urlFlag, outputFlag);

export interface DirectFlags {
  direct?: boolean;
  kubeconfig?: string;
  context?: string;
  namespace?: string;
}

export const directFlags: FlagGroup = (command) =>
  command
    .option('--direct', 'read the cluster itself, with no service; the name may be pod/NAME or job/NAME')
    .option('--kubeconfig <file>', 'with --direct: the kubeconfig (default: $KUBECONFIG or ~/.kube/config)')
    .option('--context <context>', "with --direct: the kubeconfig's context")
    .hook('preAction', (parsed) => {
      const { direct, kubeconfig, context } = parsed.opts<DirectFlags>();
      if (!direct && (kubeconfig ?? context) !== undefined)
        throw new UsageError('--kubeconfig and --context go with --direct.');
    });

export const podFilterFlags: FlagGroup = (command) =>
  command
    .option('-n, --namespace <namespace>', 'only pods in this namespace')
    .option('-l, --selector <selector>', 'only pods with these labels');

export const listFlags: FlagGroup = (command) =>
  podFilterFlags(command)
    .option('--pool <pool>', 'only this pool')

    .option('--cause <causes>', 'only these causes')
    .option('--node <node>', 'only pods on this node');

export const pickFlags: FlagGroup = (command) =>
  podFilterFlags(command)
    .requiredOption('--pool <pool>', 'the pool to pick from')
    .option('--key <key>', 'the same key gets the same pod, for as long as it lives')
    .choice('--strategy <strategy>', 'default: sticky with a key, else random', STRATEGIES)
    .option('--exclude <names>', 'pods to pass over, with commas between', (text, earlier: string[] = []) => [
      ...earlier,
      ...text.split(','),
    ])
    .duration('--wait <duration>', 'how long to wait in line for a pod')
    .option('--holder <text>', 'who is asking, for listings (default: the name of this host)');

export const stateFlag: FlagGroup = (command) =>
  command.option('--state <states>', 'only these states, with commas between');
