import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { configFrom } from '../../shared/config/load.ts';
import { KubeError } from '../../shared/lib/errors.ts';
import { FORMAT } from '../../shared/store/collection.ts';
import { apiAt } from '../support/cli.ts';
import { stoppedClock } from '../support/clock.ts';
import { hasPostgres } from '../support/postgres-server.ts';
import { startReceiver } from '../support/receiver.ts';
import { startOnLoopback } from '../support/service.ts';
import { ROOT } from '../support/tools.ts';
import {
  doesPendingWorkOnce,
  filesIn,
  filesOf,
  log,
  opensWhole,
  RESTORE,
  withSinks,
} from './stored-samples.ts';

const SAMPLES = readdirSync(join(ROOT, 'test/fixtures')).filter((name) => name.startsWith('format-'));
const ADDED = { job: null, image: null, startedAt: null, requests: null };
const unreachable = new Proxy({}, { get: () => () => Promise.reject(new KubeError('there is no cluster')) });

test('every earlier format has a sample', () =>
  expect(SAMPLES).toEqual(Array.from({ length: FORMAT - 1 }, (_, index) => `format-${index + 1}`)));

describe.each(SAMPLES)('%s', (sample) => {
  test.each(['embedded', 'aws'])('opens whole on %s, and its pending work is done', async (name) => {
    const read = filesIn(sample);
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

    // What later releases added to a verdict has its default, wherever one was stored.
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
    for (const verdict of verdicts) expect(verdict).toMatchObject({ ...ADDED, team: verdict.namespace });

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

const KINDS_OF_4E33079 =
  `pod node owner link namespace instance history death hour totals tally suspects log leases lease
  ticket line topic incident member incident-log delivery status watcher budget brakes`.split(/\s+/);

describe('what 4e33079 stored', () => {
  test.each([
    ['embedded', 'table.mdb'],
    ['embedded', 'export.jsonl'],
    ['postgres', 'dump.sql'],
    ['aws', 'dynamodb.jsonl'],
  ])('%s/%s has every kind of record', (backend, file) => {
    const bytes = filesOf(backend)(file);
    expect(KINDS_OF_4E33079).toHaveLength(26);
    expect(KINDS_OF_4E33079.filter((kind) => !bytes.includes(`default#${kind}#`))).toEqual([]);
  });

  test('the table opens whole on embedded, and its pending work is done once', async () =>
    doesPendingWorkOnce(await opensWhole('table', 'embedded')));

  test('the resolves of a sink that the upgrade removes are not dropped in silence, since it may have paged', async () => {
    const { api, carryOn, pass } = await withSinks([]);
    const open = (await api('GET /v1/incidents')).body.incidents.filter(({ status }) => status === 'open');
    expect(open).not.toEqual([]);
    const failedResolves = async () =>
      (await api('GET /v1/alerts/deliveries?status=failed')).body.deliveries.filter(
        ({ type }) => type === 'dev.podvigil.incident.resolved',
      );

    carryOn();

    await expect
      .poll(async () => (await pass(60_000, 60_000)) ?? failedResolves(), { interval: 1 })
      .toHaveLength(open.length);
  });

  // The soak suite takes each of these through its pending work too.
  test.each([['export', 'embedded'], ['table', 'aws'], ...(hasPostgres ? [['table', 'postgres']] : [])])(
    'the %s opens whole on %s',
    (source, name) => opensWhole(source, name),
  );
});
