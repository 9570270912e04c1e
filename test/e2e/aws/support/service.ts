import { execFile } from 'node:child_process';
import {
  copyFileSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { ROOT, tool } from '../../../support/tools.ts';

export const FUNCTIONS = ['watcher', 'classify', 'reap', 'notify', 'ci', 'api', 'sweep', 'interruptions'];
export const STACK = 'podvigil-dev';
export const NOWHERE = 'http://127.0.0.1:9';

/** A whole environment, with nothing inherited that could lead to a real account. */
export const awsEnv = (endpoint, key = 'test') => ({
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_ACCESS_KEY_ID: key,
  AWS_SECRET_ACCESS_KEY: 'test',
  AWS_REGION: 'us-east-1',
  AWS_ENDPOINT_URL: endpoint,
  AWS_CONFIG_FILE: '/nonexistent/aws',
  AWS_SHARED_CREDENTIALS_FILE: '/nonexistent/aws',
  SLS_TELEMETRY_DISABLED: '1',
  SLS_AWS_MONITORING_FREQUENCY: '200',
});

export const run = (program, args, options = {}) =>
  new Promise((resolve) =>
    execFile(program, args, { timeout: 150_000, ...options }, (error, stdout, stderr) =>
      resolve({ code: error ? (error.code ?? error.signal) : 0, output: `${stdout}${stderr}` }),
    ),
  );

/** The Python that moto and cfn-lint were installed with. */
export const python = (...args) => run(join(dirname(tool('cfn-lint')), 'python'), args);

/** The repository's serverless.yml in a temporary folder, so that all it writes lands there. */
export function createService(config = undefined) {
  const folder = mkdtempSync(join(tmpdir(), 'podvigil-service-'));
  mkdirSync(join(folder, 'home'));
  copyFileSync(join(ROOT, 'serverless.yml'), join(folder, 'serverless.yml'));
  symlinkSync(join(ROOT, 'infra'), join(folder, 'infra'));
  if (config) writeFileSync(join(folder, 'podvigil.yaml'), config);
  const templateFile = join(folder, '.serverless/cloudformation-template-update-stack.json');
  return {
    folder,
    templateFile,
    template: () => JSON.parse(readFileSync(templateFile, 'utf8')),
    serverless: (args, env = {}) =>
      run(process.execPath, [join(ROOT, 'node_modules/serverless/bin/serverless.js'), ...args], {
        cwd: folder,
        env: { PATH: process.env.PATH, HOME: join(folder, 'home'), ...awsEnv(NOWHERE), ...env },
      }),
    remove: () => rmSync(folder, { recursive: true, force: true }),
  };
}
