import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { gunzipSync } from 'node:zlib';
import { DynamoDBClient, PutItemCommand } from '@aws-sdk/client-dynamodb';
import { expect, onTestFinished } from 'vitest';
import { awsNamesFrom } from '../../shared/adapters/aws/backend.ts';
import { sqsBackend } from '../../shared/adapters/aws/sqs-poller.ts';
import { embeddedBackend } from '../../shared/adapters/embedded/backend.ts';
import { createLog } from '../../shared/adapters/json-log.ts';
import { configFrom } from '../../shared/config/load.ts';
import { createAwsStack } from '../support/aws-stand-ins.ts';
import { apiAt, runCli, temporaryFolder } from '../support/cli.ts';
import { stoppedClock } from '../support/clock.ts';
import { memoryCluster } from '../support/memory-cluster.ts';
import { createDatabase, openPostgres, sql } from '../support/postgres.ts';
import { startReceiver } from '../support/receiver.ts';
import { startOnLoopback } from '../support/service.ts';
import { ROOT } from '../support/tools.ts';

// Each sample is what one release stored, on each backend, and what it answered from it. Never regenerate one.

export const log = createLog(() => {});

export const RESTORE = {
  embedded(read, clock) {
    const folder = temporaryFolder();
    writeFileSync(join(folder, 'table.mdb'), read('table.mdb'));
    return embeddedBackend(folder, clock, log);
  },
  async aws(read, clock) {
    const names = awsNamesFrom(await createAwsStack());
    const client = new DynamoDBClient();
    for (const line of read('dynamodb.jsonl').toString().trim().split('\n')) {
      const Item = JSON.parse(line, (key, value) => (key === 'B' ? Buffer.from(value, 'base64') : value));
      await client.send(new PutItemCommand({ TableName: names.table, Item }));
    }
    return sqsBackend(names, clock, log);
  },
  async postgres(read, clock) {
    const env = await createDatabase();
    await sql(env, read('dump.sql').toString());
    return openPostgres(env, clock, log);
  },
};

/** Reads the files of a sample, compressed or not. */
export const filesIn = (folder) => (file) => {
  const path = join(ROOT, 'test/fixtures', folder, file);
  return existsSync(path) ? readFileSync(path) : gunzipSync(readFileSync(`${path}.gz`));
};

export const filesOf = (backend) => filesIn(`stored/4e33079/${backend}`);

async function importInto(name, read, clock) {
  const folder = temporaryFolder();
  const env = await { aws: createAwsStack, postgres: createDatabase }[name]?.();
  const flag = name === 'embedded' ? `--data=${folder}` : `--backend=${name}`;
  const { code, stderr } = await runCli(['import', '-', flag], { env, input: read('export.jsonl') });
  expect(code, stderr).toBe(0);
  if (name === 'embedded') return embeddedBackend(folder, clock, log);
  return name === 'aws' ? sqsBackend(awsNamesFrom(env), clock, log) : openPostgres(env, clock, log);
}

/** A later release may mask any word that holds one of the sample's secrets. */
function withSecretsOptional(answer, secrets) {
  const secretWord = new RegExp(`\\S*(?:${secrets.join('|')})\\S*`);
  const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  return JSON.parse(JSON.stringify(answer), (_, value) =>
    typeof value === 'string' && secretWord.test(value)
      ? expect.stringMatching(new RegExp(`^${value.split(secretWord).map(escaped).join('.+')}$`))
      : value,
  );
}

/** The service on a sample, at the instant at which that was saved. No queue is worked on until `carryOn`. */
async function startOn(backend, clock, sample) {
  const [webhook, pagerDuty] = await Promise.all([startReceiver(), startReceiver()]);
  const settings = JSON.stringify(sample.config)
    .replaceAll('WEBHOOK_URL', webhook.url)
    .replaceAll('PAGERDUTY_URL', pagerDuty.url);
  const cluster = memoryCluster(clock, sample.cluster);
  let carryOn: () => void;
  const held = new Promise<void>((resolve) => {
    carryOn = () => clock.resume() ?? resolve();
  });
  let underWay = 0;
  const counted =
    (handler) =>
    (...args) => {
      underWay++;
      return handler(...args).finally(() => underWay--);
    };
  const consume = async (handlers, signal) => {
    await held;
    const entries = Object.entries(handlers).map(([queue, handler]) => [queue, counted(handler)]);
    return backend.consume(Object.fromEntries(entries), signal);
  };
  // With that release's default, the pools are the ones that it listed, and no answer waits for the watcher.
  const file = JSON.parse(settings);
  for (const pool of Object.values(file.pools)) pool.logTail ??= 200;
  const config = configFrom(file);
  const service = await startOnLoopback({ config, cluster, backend: { ...backend, consume }, clock, log });
  onTestFinished(() => carryOn() ?? service.stop());

  return {
    api: apiAt(service.url),
    cluster,
    webhook,
    pagerDuty,
    carryOn,
    /** A jump in the middle of a delivery would outlast its claim, and the alert would rightly be sent again. */
    async pass(totalMs, stepMs) {
      for (let left = totalMs; left > 0; left -= stepMs) {
        do await setTimeout(20);
        while (underWay > 0);
        clock.advance(stepMs);
      }
    },
  };
}

/** Opens the `table` or the `export` of 4e33079 on a backend, and expects every answer that the release gave. */
export async function opensWhole(source, name) {
  const read = filesOf(source === 'export' ? 'embedded' : name);
  const sample = JSON.parse(read('expected.json'));
  const clock = stoppedClock(Date.parse(sample.now));
  const backend = await (source === 'export' ? importInto(name, read, clock) : RESTORE[name](read, clock));
  const service = await startOn(backend, clock, sample);

  const leakedIn = (value) => sample.secrets.filter((secret) => JSON.stringify(value).includes(secret));
  expect(leakedIn(sample.answers)).not.toEqual([]);
  for (const [request, { version: _, ...answer }] of Object.entries(sample.answers)) {
    const { body } = await service.api(request);
    expect(body, request).toMatchObject(withSecretsOptional(answer, sample.secrets));
    expect(leakedIn(body), request).toEqual([]);
  }

  return { ...service, sample, leakedIn };
}

/** The service on the embedded sample, with other alert sinks than the release had. */
export async function withSinks(alerts) {
  const read = filesOf('embedded');
  const sample = JSON.parse(read('expected.json'));
  const clock = stoppedClock(Date.parse(sample.now));
  return startOn(RESTORE.embedded(read, clock), clock, { ...sample, config: { ...sample.config, alerts } });
}

export async function doesPendingWorkOnce({
  api,
  cluster,
  webhook,
  pagerDuty,
  carryOn,
  pass,
  sample,
  leakedIn,
}) {
  const get = async (path) => (await api(`GET /v1/${path}`)).body;
  // The watcher may see a delete before or after the reaper has noted it, so `gone` and `reaped` may swap ids.
  const sorted = (events) => ['id', 'type'].map((field) => events.map((event) => event[field]).sort());
  const podNamed = (name) => cluster.all('Pod').find(({ metadata }) => metadata.name === name);
  const deleted = () => cluster.deleted.map(({ metadata }) => metadata.name);
  const isForOthers = (key) => !key.startsWith('podvigil.dev/');
  const marks = () =>
    sample.leases
      .map(({ pod }) => podNamed(pod).metadata)
      .map(({ labels, annotations }) => [labels, Object.keys(annotations).filter(isForOthers).sort()]);
  const [marksAsSaved, { namespace }] = [marks(), podNamed('nightly-untold').metadata];

  // The work that was pending: alerts, a log, an Event, a reap that had begun and one that waited its turn.
  carryOn();
  await expect.poll(deleted).toEqual(['reap-begun']);
  await pass(90_000, 10_000);
  await expect.poll(() => sorted(webhook.events)).toEqual(sorted(sample.pending));
  expect(deleted()).toEqual(['reap-begun', 'reap-waiting']);
  await expect
    .poll(() =>
      cluster
        .all('Event')
        // The sample's stuck pod has no owner, so its release owed it no Event.
        .filter(({ reason }) => reason !== 'PodStuck')
        .map(({ metadata }) => metadata.name)
        .sort(),
    )
    .toEqual(sample.ownerEvents.toSorted());
  await expect.poll(async () => (await get(`pods/${namespace}/nightly-untold`)).logTail).toContain('Cloning');

  // The leases still hold their pods, and the ticket has its place.
  const [first, second] = sample.leases;
  expect(marks()).toEqual(marksAsSaved);
  for (const { id } of sample.leases) expect((await api(`PUT /v1/leases/${id}`)).body.status).toBe('held');
  await api(`DELETE /v1/leases/${first.id}`);
  await expect.poll(() => marks()[0]).toEqual([{ app: 'builder' }, []]);
  expect(podNamed(first.pod).metadata.annotations).toEqual({});
  expect((await api('POST /v1/pools/builders/leases', {})).body.code).toBe('no-pod-available');
  const served = await api('POST /v1/pools/builders/leases', { ticket: sample.ticket, wait: '10s' });
  expect(served.body.pod.name).toBe(first.pod);
  expect(podNamed(second.pod).metadata.labels).toEqual(marksAsSaved[1][0]);

  // Each open incident and alert ends under the id that the release would have given it.
  await api('DELETE /v1/reaper/pause?pool=paused');
  for (const object of sample.mended) cluster.put(object);
  const all = sorted([...sample.pending, ...sample.resolved]);
  await expect
    .poll(async () => (await pass(20_000, 20_000)) ?? sorted(webhook.events), { interval: 1 })
    .toEqual(all);
  await pass(60_000, 20_000);
  expect(sorted(webhook.events)).toEqual(all);
  expect(deleted()).toEqual(['reap-begun', 'reap-waiting', 'reap-paused']);
  expect(leakedIn([webhook.events, pagerDuty.events])).toEqual([]);
  expect(pagerDuty.events).toMatchObject([{ event_action: 'resolve', dedup_key: sample.openPage }]);
}
