import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { temporaryFolder } from '../support/cli.ts';
import { execute } from '../support/deploy.ts';
import { ROOT } from '../support/tools.ts';
import { CHART, IMAGE, sandbox, shell } from './sandbox.ts';

const RELEASE = '155eb28';
const RELEASED_IMAGE = process.env.PODVIGIL_RELEASED_IMAGE;
if (!RELEASED_IMAGE)
  console.error(`The upgrade is SKIPPED: set PODVIGIL_RELEASED_IMAGE to an image of ${RELEASE}.`);

const cluster = sandbox();
const { namespace, ask, podvigil } = cluster;
afterAll(cluster.close);

async function releasedChart() {
  const file = join(temporaryFolder(), 'chart.tgz');
  await execute('git', ['archive', '--prefix=podvigil/', '-o', file, `${RELEASE}:infra/helm/podvigil`], {
    cwd: ROOT,
  });
  return file;
}

test.runIf(RELEASED_IMAGE)(
  'an upgrade from the released chart keeps its values, verdicts, logs and brakes',
  async () => {
    await cluster.open();
    const pools = [
      { name: 'runners', namespace, selector: 'app=runner', reap: { mode: 'on', failedAfter: '0' } },
    ];
    await cluster.install(await releasedChart(), RELEASED_IMAGE, { config: { pools } });
    expect(await podvigil('reap pause')).toMatchObject({ code: 0 });
    await cluster.pod('alive', 'runner', shell('sleep 3600'));
    await cluster.pod('dead', 'runner', shell('echo last words; exit 3'));
    const dead = () => ask(`explain ${namespace}/dead`);
    await expect.poll(dead).toMatchObject({ logTail: expect.stringContaining('last words') });
    await cluster.kubectl('delete pod dead');
    await expect.poll(dead).toMatchObject({ state: 'gone' });
    const [verdict, history] = [await dead(), await ask('history')];

    await cluster.install(CHART, IMAGE, { config: { pools } });

    expect((await cluster.get('pod podvigil-0')).spec.containers[0].image).toBe(IMAGE);
    const { uid, state, cause, logTail } = verdict;
    expect(await dead()).toMatchObject({ uid, state, cause, logTail, history: verdict.history });
    expect(history.entries).not.toHaveLength(0);
    expect(await ask('history')).toMatchObject(history);
    expect(await podvigil('select --pool runners --wait 2m')).toMatchObject({ code: 0, stdout: 'alive\n' });

    await cluster.pod('due', 'runner', shell('exit 1'));
    await expect
      .poll(async () => (await podvigil('reap --plan')).stdout)
      .toMatch(/due.*paused by an operator/);
    await podvigil('reap resume');
    await expect.poll(() => cluster.get('pod due')).toBeNull();
  },
);
