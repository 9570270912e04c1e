import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** Finds the real programs that tests run against, and installs them from conda-forge where it can. */

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const FOLDER = join(ROOT, '.tools');

const CONDA = {
  kubernetes: {
    packages: ['kubernetes-server', 'etcd'],
    programs: ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'],
  },
  kubectl: { packages: ['kubernetes-client'], programs: ['kubectl'] },
  helm: { packages: ['kubernetes-helm'], programs: ['helm'] },
  buildx: { packages: ['docker-buildx'], programs: ['docker-buildx'] },
  aws: { packages: ['moto', 'cfn-lint', 'jsonpath-ng'], programs: ['moto_server', 'cfn-lint'] },
  go: { packages: ['go-nocgo'], programs: ['go'] },
  postgres: { packages: ['postgresql'], programs: ['pg_ctl'] },
  actionlint: { packages: ['actionlint'], programs: ['actionlint'] },
  node24: { packages: ['nodejs=24'], programs: ['node24'] },
};
const DEBIAN = {
  busybox: ['busybox'],
  chromium: ['chromium', 'chromium-browser', 'google-chrome'],
  jq: ['jq'],
  pgbouncer: ['pgbouncer'],
  'prometheus-alertmanager': ['prometheus-alertmanager', 'alertmanager'],
  prometheus: ['prometheus'],
  promtool: ['promtool'],
  python3: ['python3'],
  'util-linux': ['prlimit'],
};

const onPath = (name, extra = []) =>
  [process.env.KUBEBUILDER_ASSETS, ...extra, ...(process.env.PATH ?? '').split(delimiter)]
    .filter(Boolean)
    .map((folder) => join(folder, name))
    .find(existsSync);

/** The program's full path, or undefined: use it with `describe.skipIf(!tool('helm'))`. */
export function tool(name) {
  if (name === 'node24')
    return process.versions.node.startsWith('24.')
      ? process.execPath
      : [join(FOLDER, 'node24/bin/node')].find(existsSync);
  // These come only from conda-forge: other builds lack parts that the tests use.
  if (CONDA.aws.programs.includes(name)) return [join(FOLDER, 'aws/bin', name)].find(existsSync);
  if (name === 'pg_ctl') return [join(FOLDER, 'postgres/bin', name)].find(existsSync);
  if (name === 'pgbouncer') return onPath(name, ['/usr/sbin']);
  const installed = ['kubernetes', 'kubectl', 'helm', 'go', 'buildx', 'actionlint'].map((each) =>
    join(FOLDER, each, 'bin'),
  );
  return (DEBIAN[name] ?? [name]).map((each) => onPath(each, installed)).find(Boolean);
}

/** Returns a line of advice for each program that is still missing. */
export function installTools() {
  const conda = ['micromamba', 'mamba', 'conda'].map((name) => onPath(name)).find(Boolean);
  const advice = [];
  for (const [name, { packages, programs }] of Object.entries(CONDA)) {
    if (conda && !programs.every(tool)) {
      console.error(`Installing ${packages.join(', ')} into .tools/${name}`);
      try {
        execFileSync(
          conda,
          [
            'create',
            '-y',
            '-q',
            '-p',
            join(FOLDER, name),
            '--override-channels',
            '-c',
            'conda-forge',
            ...packages,
          ],
          { stdio: ['ignore', 'ignore', 'inherit'], timeout: 1_200_000 },
        );
      } catch {
        // Reported below, with the rest.
      }
    }
    const missing = programs.filter((program) => !tool(program));
    if (missing.length > 0)
      advice.push(
        `${missing.join(', ')}: put them on PATH or in $KUBEBUILDER_ASSETS, or install micromamba and run the tests again`,
      );
  }
  return [
    ...advice,
    ...Object.keys(DEBIAN)
      .filter((name) => !tool(name))
      .map((name) => `${name}: apt-get install ${name}`),
  ];
}
