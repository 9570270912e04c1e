import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { DynamoDBClient, PutItemCommand } from '@aws-sdk/client-dynamodb';
import { describe, expect, onTestFinished, test } from 'vitest';
import { awsNamesFrom } from '../../shared/adapters/aws/backend.ts';
import { sqsBackend } from '../../shared/adapters/aws/sqs-poller.ts';
import { embeddedBackend } from '../../shared/adapters/embedded/backend.ts';
import { configFrom } from '../../shared/config/load.ts';
import { KubeError } from '../../shared/lib/errors.ts';
import { createLog } from '../../shared/ports/log.ts';
import { FORMAT } from '../../shared/store/collection.ts';
import { createAwsStack } from '../support/aws-stand-ins.ts';
import { apiAt, temporaryFolder } from '../support/cli.ts';
import { stoppedClock } from '../support/clock.ts';
import { startReceiver } from '../support/receiver.ts';
import { startOnLoopback } from '../support/service.ts';
import { ROOT } from '../support/tools.ts';

// Each sample is what one release stored, on either backend, and what it answered from it. Never regenerate one.

const SAMPLES = readdirSync(join(ROOT, 'test/fixtures')).filter((name) => name.startsWith('format-'));
const ADDED = { team: null, job: null, image: null, startedAt: null, requests: null };
const log = createLog(() => {});
const unreachable = new Proxy({}, { get: () => () => Promise.reject(new KubeError('there is no cluster')) });

const RESTORE = {
  embedded(read, clock) {
    const folder = temporaryFolder();
    writeFileSync(join(folder, 'table.mdb'), gunzipSync(read('table.mdb.gz')));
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
};

test('the present format has a sample', () => expect(SAMPLES).toContain(`format-${FORMAT}`));

describe.each(SAMPLES)('%s', (sample) => {
  test.each(Object.keys(RESTORE))('opens whole on %s, and its pending work is done', async (name) => {
    const read = (file) => readFileSync(join(ROOT, 'test/fixtures', sample, file));
    const { now, answers, pending } = JSON.parse(read('expected.json'));
    const clock = stoppedClock(Date.parse(now));
    const [backend, receiver] = await Promise.all([RESTORE[name](read, clock), startReceiver()]);
    const config = configFrom({
      pools: {
        runners: { namespace: '*', selector: 'app=runner', container: 'runner', reap: { mode: 'on' } },
      },
      alerts: [{ name: 'ops', type: 'webhook', url: receiver.url, groupWait: 0, self: false }],
    });
    const service = await startOnLoopback({ config, cluster: unreachable, backend, clock, log });
    onTestFinished(() => clock.resume() ?? service.stop());

    for (const [request, answer] of Object.entries(answers))
      expect((await apiAt(service.url)(request)).body, request).toMatchObject(answer);

    // What later releases added to a verdict is null, wherever one was stored.
    const { store } = service.deps;
    const deliveries = await store.deliveries.getMany(
      (await store.deliveries.newestFirst().page(undefined, 100)).rows.map(({ id }) => id),
    );
    const verdicts = deliveries.flatMap(({ alert }) => alert.pods);
    for (const { alert } of deliveries) {
      expect(alert).toMatchObject({ job: null, team: null });
      for await (const { verdict } of store.members.children(alert.incident.id)) verdicts.push(verdict);
    }
    const get = async (path) => (await apiAt(service.url)(`GET /v1/${path}`)).body;
    verdicts.push(
      ...(await get('history')).entries.map(({ pod }) => pod),
      await get('pods/kueue-preempted/runner-0'),
    );
    for (const verdict of verdicts) expect(verdict).toMatchObject(ADDED);

    clock.advance(60_000);
    clock.resume();
    await expect.poll(() => receiver.events.map(({ id }) => id)).toContain(pending[0]);
    expect(receiver.events.find(({ id }) => id === pending[0]).data).toMatchObject({
      job: null,
      team: null,
      pods: [ADDED],
    });
  });
});
