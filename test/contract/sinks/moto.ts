import { spawnSync } from 'node:child_process';
import { dirname, join } from 'node:path';
import { tool } from '../../support/tools.ts';
import { startProgram } from './program.ts';

export const hasMoto = Boolean(tool('moto_server'));

/** conda-forge's moto comes without `jsonpath-ng`, and answers 500 when an EventBridge rule matches. */
export const lacksJsonPath =
  hasMoto &&
  spawnSync(join(dirname(tool('moto_server')), 'python'), ['-c', 'import jsonpath_ng'], { timeout: 30_000 })
    .status === 1;

/** moto, a stand-in for AWS, on loopback. Point `AWS_ENDPOINT_URL` at its `url`. */
export const startMoto = () =>
  startProgram(tool('moto_server'), (port) => ['-H', '127.0.0.1', '-p', String(port)], '/moto-api/data.json');
