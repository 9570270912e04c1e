import { accessSync, constants, existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { Client, ProblemError, type ServiceStatus, UnreachableError } from '../../client/index.ts';
import type { Config } from '../../shared/config/types.ts';
import { hasKubeStatus, messageOf } from '../../shared/errors.ts';
import { object } from '../../shared/json.ts';
import { type Call, open, parseJson, readBody } from '../../shared/kube/http.ts';
import { findCluster, type Target } from '../../shared/kube/kubeconfig.ts';
import { isLoopback } from '../../shared/loopback.ts';
import { ONLY, openStore } from '../../shared/store/store.ts';
import type { Table } from '../../shared/store/table.ts';
import { plainText, plural } from '../../shared/text.ts';
import { systemClock } from '../../shared/time.ts';
import { type ClientFlags, show } from '../commands/options.ts';
import { EXIT } from '../exit.ts';
import {
  configFileOf,
  configFromFlags,
  configInFile,
  dataFolderOf,
  type ServiceFlags,
} from '../host/settings.ts';
import { paint } from '../output/terminal.ts';
import { rightsFor } from './rights.ts';

interface Check {
  name: string;
  status: 'ok' | 'warn' | 'fail';
  detail: string;
  fix?: string;
}

const STYLES = { ok: 'green', warn: 'yellow', fail: 'red' } as const;

/** Checks what `serve` would need with the same flags, and says how to mend each fault. It changes nothing. */
export async function doctor(flags: ServiceFlags & ClientFlags): Promise<void> {
  const checks: Check[] = [];
  const attempt = async <T>(
    name: string,
    fix: string,
    run: () => Promise<[T, string]>,
  ): Promise<T | undefined> => {
    try {
      const [value, detail] = await run();
      checks.push({ name, status: 'ok', detail });
      return value;
    } catch (error) {
      checks.push({ name, status: 'fail', detail: messageOf(error), fix });
      return undefined;
    }
  };

  const file = configFileOf(flags);
  const target = await attempt(
    'cluster',
    'Point --kubeconfig and --context at a cluster for which "kubectl get pods" works.',
    () => reach(flags),
  );
  const config = await attempt(
    'config',
    'Mend what is named above; podvigil.schema.json lists every key.',
    async () => {
      const loaded = file ? configInFile(file) : configFromFlags(flags, target?.namespace ?? 'default');
      return [
        loaded,
        `${file ?? 'no file'}: ${plural(loaded.pools.length, 'pool')}, ${plural(loaded.alerts.length, 'sink')}`,
      ];
    },
  );
  if (config && target) checks.push(...(await checkRights(config, target)));
  if (config && flags.backend === 'aws') {
    await attempt(
      'backend',
      "Set the variables from the stack's outputs, and give this process AWS credentials and a region.",
      () => checkAws(config),
    );
  } else if (config && target) {
    await attempt('backend', 'Choose a folder that this user can write with --data.', () =>
      checkFolder(dataFolderOf(flags, target, file, config), config),
    );
  }
  checks.push(checkToken(flags), await checkService(flags));

  const lines = checks.map(
    ({ name, status, detail, fix }) =>
      `${paint(STYLES[status], status.padEnd(5))}${name.padEnd(9)}${plainText(fix ? `${detail}\n${fix}` : detail).replaceAll('\n', `\n${' '.repeat(14)}`)}`,
  );
  show(flags, { checks }, () => lines.join('\n'));
  const failed = checks.filter(({ status }) => status === 'fail');
  if (failed.length > 0)
    process.exitCode = failed.some(({ name }) => name === 'config') ? EXIT.usage : EXIT.failure;
}

const ask = async ({ connect }: Target, call: Call) =>
  object(parseJson(await readBody(await open(connect, call))));

async function reach(flags: ServiceFlags): Promise<[Target, string]> {
  const target = findCluster(flags, process.env);
  const { gitVersion } = await ask(target, { path: '/version' });
  return [target, `context ${target.context}, ${target.server}, Kubernetes ${gitVersion}`];
}

async function checkRights(config: Config, target: Target): Promise<Check[]> {
  const checks = await Promise.all(
    rightsFor(config).map(async ({ verb, resource, namespace, without }): Promise<Check> => {
      const [kind, subresource] = resource.split('/');
      const right = `${verb} ${resource} ${namespace ? `in namespace ${namespace}` : 'across the cluster'}`;
      const body = { spec: { resourceAttributes: { verb, resource: kind, subresource, namespace } } };
      try {
        const { status } = await ask(target, {
          method: 'POST',
          path: '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews',
          body,
        });
        if (object(status).allowed === true) return { name: 'rights', status: 'ok', detail: `may ${right}` };
      } catch (error) {
        return {
          name: 'rights',
          status: 'fail',
          detail: `cannot ask for rights: ${messageOf(error)}`,
          fix: hasKubeStatus(error, 401, 403) ? 'Renew the credentials in the kubeconfig.' : undefined,
        };
      }
      const role = namespace ? `kubectl -n ${namespace} create role` : 'kubectl create clusterrole';
      const fix = `Make a role and bind it to podvigil's user: ${role} podvigil-${verb}-${resource.replace('/', '-')} --verb=${verb} --resource=${resource}`;
      return {
        name: 'rights',
        status: without ? 'warn' : 'fail',
        detail: `may not ${right}${without ? `, so ${without}` : ''}`,
        fix,
      };
    }),
  );
  const faults = [
    ...new Map(checks.filter(({ status }) => status !== 'ok').map((check) => [check.detail, check])).values(),
  ];
  return faults.length > 0
    ? faults
    : [{ name: 'rights', status: 'ok', detail: `has all ${checks.length} that this config needs` }];
}

async function readOnce(table: Table, { cluster }: Config): Promise<void> {
  await openStore(table, cluster, systemClock)
    .status.get(ONLY)
    .finally(() => table.close());
}

async function checkFolder(folder: string, config: Config): Promise<[null, string]> {
  let existing = resolve(folder);
  while (!existsSync(existing)) existing = dirname(existing);
  accessSync(join(existing, '/'), constants.W_OK | constants.X_OK);
  if (existsSync(join(folder, 'table.mdb')))
    await readOnce(new (await import('../../shared/store/lmdb-table.ts')).LmdbTable(folder), config);
  return [null, `embedded, in ${folder}`];
}

async function checkAws(config: Config): Promise<[null, string]> {
  const [{ awsBackend, awsNamesFrom }, { awsClientOptions }, { SQSClient, GetQueueAttributesCommand }] =
    await Promise.all([
      import('../../shared/aws-backend.ts'),
      import('../../shared/aws.ts'),
      import('@aws-sdk/client-sqs'),
    ]);
  const names = awsNamesFrom(process.env);
  await readOnce(awsBackend(names).table, config);
  const sqs = new SQSClient(awsClientOptions());
  await Promise.all(
    Object.values(names.queueUrls).map((QueueUrl) =>
      sqs.send(new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['QueueArn'] })),
    ),
  ).finally(() => sqs.destroy());
  return [null, `aws: table ${names.table} and its three queues answer`];
}

function checkToken({ host }: ServiceFlags): Check {
  const token = process.env.PODVIGIL_TOKEN?.trim();
  const fix = 'export PODVIGIL_TOKEN=$(openssl rand -hex 32)';
  if (!token && !isLoopback(host))
    return { name: 'token', status: 'fail', detail: `listening on ${host} needs PODVIGIL_TOKEN`, fix };
  if (!token)
    return { name: 'token', status: 'ok', detail: 'none, so the service answers this machine only' };
  if (token === process.env.PODVIGIL_CLIENT_TOKEN?.trim())
    return {
      name: 'token',
      status: 'fail',
      detail: 'PODVIGIL_CLIENT_TOKEN is the same as PODVIGIL_TOKEN, so clients are operators',
      fix,
    };
  return token.length < 16
    ? { name: 'token', status: 'warn', detail: 'PODVIGIL_TOKEN is short enough to guess', fix }
    : { name: 'token', status: 'ok', detail: 'PODVIGIL_TOKEN is set' };
}

async function checkService({ url }: ClientFlags): Promise<Check> {
  const client = new Client({ url, requestTimeout: '3s' });
  try {
    const { caughtUp } = await client.request<ServiceStatus>('GET', '/v1/status');
    return caughtUp
      ? { name: 'service', status: 'ok', detail: `${client.url} is caught up with the cluster` }
      : {
          name: 'service',
          status: 'warn',
          detail: `${client.url} is not caught up with the cluster`,
          fix: 'Its log says which watch fails.',
        };
  } catch (error) {
    const wasNamed = url || process.env.PODVIGIL_URL;
    if (error instanceof UnreachableError && !wasNamed)
      return { name: 'service', status: 'ok', detail: `none is running at ${client.url} yet` };
    const fix =
      error instanceof ProblemError
        ? 'Set PODVIGIL_TOKEN to the token that the service was given.'
        : 'Start it with podvigil serve, or mend the URL.';
    return { name: 'service', status: 'fail', detail: messageOf(error), fix };
  }
}
