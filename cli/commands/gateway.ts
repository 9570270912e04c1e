import { Option } from 'commander';
import type { GatewayFlags } from '../../gateway/settings.ts';
import { asNumber, CliCommand } from '../command.ts';
import { podFilterFlags, urlFlag } from '../flags.ts';

export const gatewayCommand = new CliCommand(
  'gateway',
  'give each TCP connection a live pod, a lease and a place in line',
)
  .examples(
    'podvigil gateway --pool builders --key my-project',
    'podvigil gateway --pool builders --host 0.0.0.0 --key-from sni --tls-cert tls.crt --tls-key tls.key --client-ca ca.crt',
  )
  .with(urlFlag, podFilterFlags)
  .requiredOption('--pool <pool>', 'the pool to forward to')
  .option('--host <host>', 'the address to listen on', '127.0.0.1')
  .option('--port <port>', 'the port to listen on; 0 takes a free one', asNumber(0, 65_535), 1234)
  .option('--pod-port <port>', "the pods' port (default: the pool's)", asNumber(1, 65_535))
  .option('--key <key>', 'connections with one key share a pod')
  .addOption(
    new Option('--key-from <source>', "take each connection's key from there")
      .choices(['source', 'sni', 'authority'])
      .conflicts('key'),
  )
  .option('--grpc', 'keep an HTTP/2 client waiting while it is in line (default: in a buildx pool)')
  .option('--no-grpc', 'never speak to a client')
  .duration('--wait <duration>', 'how long a connection may wait for a pod', '10m')
  .option('--max-connections <count>', 'refuse connections beyond so many', asNumber(1), 10_000)
  .option('--max-queue <count>', 'refuse a connection if so many already wait here', asNumber(0), 1000)
  .option('--tls-cert <file>', 'terminate TLS with this certificate, in place of passing it through')
  .option('--tls-key <file>', 'its key')
  .option('--client-ca <file>', 'admit only clients with a certificate from this authority')
  .option('--pod-ca <file>', 'speak TLS to the pods, and trust this authority')
  .option('--pod-cert <file>', 'the certificate to show the pods')
  .option('--pod-key <file>', 'its key')
  .option(
    '--pod-server-name <name>',
    "the name in the pods' certificate (default: the client's server name, or the pod's IP)",
  )
  .option('--trusted-network', 'listen beyond loopback with no client certificates')
  .option('--status-port <port>', 'serve /healthz, /readyz and /metrics on this port', asNumber(0, 65_535))
  .action(async (flags: GatewayFlags) => (await import('../../gateway/gateway.ts')).runGateway(flags));
