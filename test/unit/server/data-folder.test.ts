import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { defaultDataFolder, settleDataFolder } from '../../../server/data-folder.ts';
import { configFrom } from '../../../shared/config/load.ts';
import { UsageError } from '../../../shared/lib/errors.ts';
import { temporaryFolder } from '../../support/cli.ts';

const [PROD, DEV] = ['prod', 'dev'].map((name) => `https://rancher.test/k8s/clusters/${name}`);
const config = configFrom({ pools: { default: { namespace: 'ci', selector: 'app=runner' } } });
/** What the 0.1 releases named PROD's folder. */
const BY_ORIGIN = 'fba1c24c7cc80391f7f7';
const BY_SERVER = 'b05deacf3b114b5d78c6';
const BY_FILE = 'd69b29ea72acc39df487';

let home: string;
beforeEach(() => {
  const state = temporaryFolder();
  vi.stubEnv('XDG_STATE_HOME', state);
  home = join(state, 'podvigil');
});
afterEach(() => void vi.unstubAllEnvs());

function stored(name, files = {}) {
  mkdirSync(join(home, name), { recursive: true });
  for (const [file, text] of Object.entries({ 'table.mdb': name, ...files }))
    writeFileSync(join(home, name, file), text);
}
const start = (server, file = undefined) => settleDataFolder(defaultDataFolder(server, config, file));
const tableIn = (folder) => readFileSync(join(folder, 'table.mdb'), 'utf8');

test("the folder follows the server and the cluster's name, and not the config's path or pools", () => {
  const pathOf = (...choice) => defaultDataFolder(...choice).path;
  const path = pathOf(PROD, config);
  expect(pathOf(PROD, configFrom({ pools: { a: { namespace: '*' } } }), '/etc/other.yaml')).toBe(path);
  expect(pathOf(DEV, config)).not.toBe(path);
  expect(pathOf(PROD, { ...config, cluster: 'second' })).not.toBe(path);
});

test.each([
  [BY_ORIGIN, undefined],
  [BY_SERVER, undefined],
  [BY_FILE, '/etc/podvigil.yaml'],
])('the former folder %s is renamed once, and then found from anywhere', async (name, file) => {
  stored(name);
  expect(defaultDataFolder(PROD, config, file).former).toBe(join(home, name));
  const folder = await start(PROD, file);
  expect(tableIn(folder)).toBe(name);
  expect([await start(PROD, file), await start(PROD, '/moved.yaml')]).toEqual([folder, folder]);
  expect(readdirSync(home)).toHaveLength(1);
});

test('a folder that one of the servers behind a proxy had taken goes to that one alone', async () => {
  stored(BY_ORIGIN, { server: `${PROD}\n` });
  expect(defaultDataFolder(DEV, config).former).toBeUndefined();
  const folder = await start(PROD);
  expect(tableIn(folder)).toBe(BY_ORIGIN);
  expect(readdirSync(folder)).not.toContain('server');
});

test('of two former folders, the second is neither dropped nor mixed in', async () => {
  stored(BY_SERVER);
  stored(BY_FILE);
  const folder = await start(PROD);
  expect(() => start(PROD, '/etc/podvigil.yaml')).toThrow(UsageError);
  expect([tableIn(folder), tableIn(join(home, BY_FILE))]).toEqual([BY_SERVER, BY_FILE]);
});
