import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http2';
import { join } from 'node:path';
import { runCli, temporaryFolder } from './cli.ts';
import { tool } from './tools.ts';

/** Answers as a buildkitd with one worker would, as far as buildx goes before it builds. */
export const buildkitStandIn = () =>
  createServer().on('stream', (stream, { ':path': path }) => {
    const headers = { 'content-type': 'application/grpc' };
    stream.on('error', () => {}).resume();
    if (!/\/(Info|ListWorkers)$/.test(path))
      return stream.respond(
        { ...headers, 'grpc-status': 9, 'grpc-message': 'the stand-in was reached' },
        { endStream: true },
      );
    stream.respond(headers, { waitForTrailers: true });
    stream.on('wantTrailers', () => stream.sendTrailers({ 'grpc-status': 0 }));
    stream.end(Buffer.from(path.endsWith('Info') ? [0, 0, 0, 0, 0] : [0, 0, 0, 0, 5, 10, 3, 10, 1, 119]));
  });

/** A folder to build, and the real buildx with a config of its own and no Docker. */
export function buildxProject() {
  const folder = temporaryFolder();
  writeFileSync(join(folder, 'Dockerfile'), 'FROM scratch\n');
  const env = { DOCKER_CONFIG: folder, DOCKER_HOST: `unix://${folder}/no-docker.sock` };
  const buildx = (...args) => runCli(args, { command: [tool('docker-buildx')], env });
  return { buildx, folder };
}
