import { ADAPTERS } from '../server/backends.ts';
import { LOG_LEVELS } from '../shared/ports/log.ts';
import type { FlagGroup } from './command.ts';
import { asNumber } from './command.ts';

/** The flags of the commands that need the cluster or a backend. They load those lazily, so that the others start fast. */

export const BACKENDS = Object.keys(ADAPTERS);

export const addressFlags: FlagGroup = (command) =>
  command
    .option(
      '--host <host>',
      'the address to listen on; any but loopback needs PODVIGIL_TOKEN or auth.kubernetes',
      '127.0.0.1',
    )
    .option('--port <port>', 'the port; 0 takes a free one', asNumber(0, 65535), 7070);

export const serviceFlags: FlagGroup = (command) =>
  addressFlags(command)
    .option('--config <file>', 'the config (default: ./podvigil.yaml, if there is one)')
    .option(
      '--kubeconfig <file>',
      "the kubeconfig (default: $KUBECONFIG, ~/.kube/config, or the pod's service account)",
    )
    .option('--context <context>', "the kubeconfig's context")
    .option('-n, --namespace <namespace>', "with no config: the pool's namespace (default: the context's)")
    .option('-A, --all-namespaces', 'with no config: every namespace')
    .option('-l, --selector <selector>', "with no config: the pool's label selector")
    .choice('--backend <backend>', 'where the table and the queues are', BACKENDS, 'embedded')
    .option('--data <folder>', "the embedded backend's folder (default: under ~/.local/state/podvigil)");

export const logLevelFlag: FlagGroup = (command) =>
  command.choice('--log-level <level>', 'how much to log', LOG_LEVELS, 'info');
