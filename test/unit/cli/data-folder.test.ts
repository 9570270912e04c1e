import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { claimDataFolder, configFromFlags, dataFolderOf } from '../../../cli/server/settings.ts';
import { clusterFromText } from '../../../shared/adapters/kubernetes/kubeconfig.ts';
import { temporaryFolder } from '../../support/cli.ts';

const ORIGIN = 'https://rancher.test';
const SERVERS = [ORIGIN, `${ORIGIN}/k8s/clusters/prod`, `${ORIGIN}/k8s/clusters/dev`];
/** What release 0.1.0 named its folder for `serve -n ci -l app=runner`, for each of these servers. */
const RELEASED = 'fba1c24c7cc80391f7f7';

function folderOf(server, choose = claimDataFolder) {
  const flags = { namespace: 'ci', selector: 'app=runner' };
  const kubeconfig = {
    contexts: [{ name: 'c', context: { cluster: 'c' } }],
    clusters: [{ name: 'c', cluster: { server } }],
  };
  const target = clusterFromText(JSON.stringify(kubeconfig), 'kubeconfig', 'c');
  return choose(flags, target, undefined, configFromFlags(flags, 'default'));
}

function newHome() {
  const home = temporaryFolder();
  vi.stubEnv('XDG_STATE_HOME', home);
  return join(home, 'podvigil', RELEASED);
}

afterEach(() => void vi.unstubAllEnvs());

test('servers under one origin have a folder each, whatever their trailing slash', () => {
  newHome();
  expect(new Set(SERVERS.flatMap((server) => [folderOf(server), folderOf(`${server}/`)])).size).toBe(3);
});

test.each(SERVERS)("if %s starts first, it alone keeps the release's folder", (first) => {
  const released = newHome();
  mkdirSync(released, { recursive: true });
  expect(folderOf(first)).toBe(released);
  expect(SERVERS.filter((server) => folderOf(server) === released)).toEqual([first]);
});

test('looking for the folder claims nothing', () => {
  const released = newHome();
  mkdirSync(released, { recursive: true });
  expect(folderOf(ORIGIN, dataFolderOf)).toBe(released);
  expect(readdirSync(released)).toEqual([]);
});
