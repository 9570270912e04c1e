import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test } from 'vitest';
import { fromText } from '../../cli/commands/backup/format.ts';
import { awsNamesFrom } from '../../shared/adapters/aws/backend.ts';
import { sqsBackend } from '../../shared/adapters/aws/sqs-poller.ts';
import { embeddedBackend } from '../../shared/adapters/embedded/backend.ts';
import { lockFolder } from '../../shared/adapters/embedded/data-lock.ts';
import { LmdbTable } from '../../shared/adapters/embedded/lmdb-table.ts';
import { createLog } from '../../shared/adapters/json-log.ts';
import { configFrom } from '../../shared/config/load.ts';
import { KubeError } from '../../shared/lib/errors.ts';
import { FORMAT } from '../../shared/store/collection.ts';
import { createAwsStack } from '../support/aws-stand-ins.ts';
import { apiAt, runCli, temporaryFolder } from '../support/cli.ts';
import { stoppedClock } from '../support/clock.ts';
import { temporaryFile } from '../support/deploy.ts';
import { createDatabase, openPostgres } from '../support/postgres.ts';
import { hasPostgres } from '../support/postgres-server.ts';
import { startReceiver } from '../support/receiver.ts';
import { startOnLoopback } from '../support/service.ts';
import { ROOT } from '../support/tools.ts';

const read = (file) => readFileSync(join(ROOT, 'test/fixtures/format-1', file));
const log = createLog(() => {});
const unreachable = new Proxy({}, { get: () => () => Promise.reject(new KubeError('there is no cluster')) });

function sampleFolder() {
  const folder = temporaryFolder();
  writeFileSync(join(folder, 'table.mdb'), gunzipSync(read('table.mdb.gz')));
  return folder;
}

async function cli(args, options = {}) {
  const { code, stdout, stderr } = await runCli(args, options);
  expect(code, stderr).toBe(0);
  return stdout;
}

/** DynamoDB keeps an expiry in whole seconds, and an import has the watcher list afresh. */
const recordsIn = (text) =>
  text
    .trim()
    .split('\n')
    .slice(1, -1)
    .map((line) => JSON.parse(line))
    .map((item) => ({ ...item, expiresAt: item.expiresAt && Math.ceil(item.expiresAt / 1000) }))
    .map((item) =>
      item.pk.includes('#watcher#') ? { ...item, body: item.body.checkpoint?.positions } : item,
    )
    .sort((a, b) => (`${a.pk} ${a.sk}` < `${b.pk} ${b.sk}` ? -1 : 1));

describe.skipIf(!hasPostgres)('export and import', () => {
  test("the release's sample goes through every backend whole, and each answers from it", async () => {
    const { now, answers } = JSON.parse(read('expected.json'));
    const [postgres, aws, folder] = [await createDatabase(), await createAwsStack(), temporaryFolder()];
    const env = { ...postgres, ...aws };
    const receiver = Object.assign(await startReceiver(), { answer: 503 });
    const first = await cli(['export', '--data', sampleFolder()]);
    expect(recordsIn(first)).toHaveLength(read('dynamodb.jsonl').toString().trim().split('\n').length);

    let input = first;
    for (const [flags, open] of [
      [['--backend=postgres'], (clock) => openPostgres(env, clock, log)],
      [['--backend=aws'], (clock) => sqsBackend(awsNamesFrom(env), clock, log)],
      [['--data', folder], (clock) => embeddedBackend(folder, clock, log)],
    ]) {
      await cli(['import', '-', ...flags], { env, input });
      input = await cli(['export', ...flags], { env });
      expect(recordsIn(input), flags[0]).toEqual(recordsIn(first));

      const clock = stoppedClock(Date.parse(now));
      const backend = await open(clock);
      const inFeed = [];
      for await (const { pk, indexes } of backend.table.scan()) if (indexes.changed) inFeed.push(pk);
      const listed = recordsIn(first).filter(({ pk, brief }) => brief && /#(pod|leases|ticket)#/.test(pk));
      expect(inFeed.sort()).toEqual(flags[0] === '--backend=aws' ? listed.map(({ pk }) => pk) : []);

      const config = configFrom({
        pools: {
          runners: { namespace: '*', selector: 'app=runner', container: 'runner', reap: { mode: 'on' } },
        },
        alerts: [{ name: 'ops', type: 'webhook', url: receiver.url, groupWait: 0, self: false }],
      });
      const service = await startOnLoopback({ config, cluster: unreachable, backend, clock, log });
      try {
        for (const [request, answer] of Object.entries(answers))
          expect((await apiAt(service.url)(request)).body, `${flags[0]} ${request}`).toMatchObject(answer);
      } finally {
        clock.resume();
        await service.stop();
      }
    }
  });

  test('import mixes with nothing unless told, writes nothing from a cut file, and leaves a folder in use alone', async () => {
    const [used, fresh, file] = [sampleFolder(), temporaryFolder(), join(temporaryFolder(), 'backup')];
    const refusal = (text) => ({ code: 2, stderr: expect.stringContaining(text) });
    const unlock = lockFolder(used);
    await cli(['export', '--data', used, file]);
    expect(statSync(file).mode & 0o777).toBe(0o600);
    expect(await runCli(['import', '--data', used, '--overwrite', file])).toMatchObject(refusal('in use'));
    await unlock();

    const whole = readFileSync(file, 'utf8');
    expect(await runCli(['import', '--data', used, file])).toMatchObject(refusal('already holds data'));
    await cli(['import', '--data', used, '--overwrite', file]);
    expect(recordsIn(await cli(['export', '--data', used]))).toEqual(recordsIn(whole));

    const input = whole.slice(0, -500);
    expect(await runCli(['import', '--data', fresh, '-'], { input })).toMatchObject(refusal('is cut short'));
    expect(await runCli(['export', '--data', fresh, file])).toMatchObject(refusal('holds no data'));
    expect(existsSync(join(fresh, 'table.mdb'))).toBe(false);
    expect(readFileSync(file, 'utf8')).toBe(whole);
  });

  test('an export reads the same after PowerShell has saved it, and with blank lines', async () => {
    const [source, copy] = [temporaryFolder(), temporaryFolder()];
    const table = new LmdbTable(source);
    const body = { text: 'Équipe 🙂' };
    await table.put({ pk: 'c#log#1', sk: '-', version: 1, format: 1, body, indexes: {} });
    await table.close();
    const whole = await cli(['export', '--data', source]);
    // It reads the bytes in a code page of its own, and writes UTF-16.
    const text = Buffer.from(whole).toString('latin1').replaceAll('\n', '\r\n\r\n');
    await cli([
      'import',
      '--data',
      copy,
      temporaryFile('backup', Buffer.from(`\ufeff\r\n${text}`, 'utf16le')),
    ]);
    expect(recordsIn(await cli(['export', '--data', copy]))).toMatchObject([{ body }]);
  });

  test('an export that is killed does not make the table grow', async () => {
    const folder = temporaryFolder();
    const table = new LmdbTable(folder);
    onTestFinished(() => table.close());
    const put = (id, version, text = '') =>
      table.put({ pk: `c#log#${id}`, sk: '-', version, format: 1, body: { text }, indexes: {} });
    await Promise.all(Array.from({ length: 20 }, (_, id) => put(id, 1, 'x'.repeat(100_000))));
    // Nobody reads past the first record, so it is still in its snapshot when it is killed.
    const child = spawn(process.execPath, [join(ROOT, 'dist/podvigil.js'), 'export', '--data', folder]);
    for await (const chunk of child.stdout.iterator({ destroyOnReturn: false }))
      if (chunk.includes('c#log#')) break;
    child.kill('SIGKILL');
    await once(child, 'exit');

    const size = () => statSync(join(folder, 'table.mdb')).size;
    const before = size();
    for (let version = 1; version <= 100; version++) await put('small', version);
    expect(size() - before).toBeLessThan(300_000);
  });

  test('a wrong file says why', async () => {
    const whole = await cli(['export', '--data', sampleFolder()]);
    const lines = whole.split('\n');
    const check = async (text) => {
      for await (const _ of fromText([text], 'it'));
    };
    await check(whole.replaceAll('\n', '\r\n'));
    for (const [text, why] of [
      ['', 'is empty'],
      ['pools: {}\n', 'does not begin as'],
      [gzipSync(whole).toString(), 'gunzip'],
      [lines.slice(0, 5).join('\n'), 'is cut short'],
      [lines.toSpliced(3, 1).join('\n'), 'its trailer counts'],
      [lines.with(3, '{"pk":"c#pod#1"}').join('\n'), 'line 4 is not a record (see its sk)'],
      [whole.replace('runner-0', 'runner-1'), 'checksum'],
      [whole + whole, 'after its trailer'],
      [whole.replace('"layout":1', '"layout":2'), 'upgrade podvigil'],
      [whole.replace(`"format":${FORMAT}`, `"format":${FORMAT + 1}`), 'upgrade podvigil'],
    ])
      await expect(check(text)).rejects.toThrow(why);
  });
});
