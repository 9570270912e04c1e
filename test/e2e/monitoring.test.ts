import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadAll } from 'js-yaml';
import { expect, onTestFinished, test } from 'vitest';
import { startProgram } from '../contract/sinks/program.ts';
import { temporaryFolder } from '../support/cli.ts';
import { hasCluster } from '../support/control-plane.ts';
import { execute, temporaryFile } from '../support/deploy.ts';
import { status } from '../support/kubelet.ts';
import { startReceiver } from '../support/receiver.ts';
import { ROOT, tool } from '../support/tools.ts';
import { newWorld } from '../support/world.ts';

/** For each rule: its series when all is well, and when it must fire. */
const CASES = {
  Down: [['up', '', '1x90', '0x90']],
  Behind: [['podvigil_caught_up', '', '1x90', '0x90']],
  ConfigRefused: [['podvigil_config_error', '', '0x90', '1x90']],
  ReaperPaused: [['podvigil_reaper_paused', '', '0x60 1x30', '1x90']],
  ReapsFailing: [['podvigil_reaps_total', 'pool="a",outcome="forbidden"', '3x90', '0+1x90']],
  AlertsFailing: [
    ['podvigil_deliveries_total', 'sink="a",outcome="retry"', '0+1x90', '0+1x90'],
    ['podvigil_deliveries_total', 'sink="a",outcome="delivered"', '0+1x90', '5x90'],
  ],
  LongLine: [['podvigil_queue_length', 'pool="a"', '0x80 4x10', '4x90']],
  SlowPicks: [
    ['podvigil_pick_seconds_bucket', 'pool="a",le="1"', '0+9x90', '0x90'],
    ['podvigil_pick_seconds_bucket', 'pool="a",le="10"', '0+9x90', '0+9x90'],
    ['podvigil_pick_seconds_bucket', 'pool="a",le="+Inf"', '0+9x90', '0+9x90'],
  ],
};

test.skipIf(!tool('helm') || !tool('promtool'))(
  "each of the chart's rules fires in trouble, and only then",
  async () => {
    const { stdout } = await execute(tool('helm'), [
      ...['template', 'ci', join(ROOT, 'infra/helm/podvigil'), '-n', 'ops'],
      ...['--set', 'serviceMonitor.enabled=true,prometheusRule.enabled=true'],
    ]);
    const objects = loadAll(stdout).filter(Boolean);
    const [service, monitor, rule] = ['Service', 'ServiceMonitor', 'PrometheusRule'].map((kind) =>
      objects.find((each) => each.kind === kind),
    );
    expect(service.metadata.labels).toMatchObject(monitor.spec.selector.matchLabels);
    expect(service.spec.ports).toMatchObject([{ name: monitor.spec.endpoints[0].port }]);
    expect(monitor.spec.endpoints[0].authorization.credentials).toEqual({
      name: 'ci-podvigil',
      key: 'PODVIGIL_CLIENT_TOKEN',
    });
    expect(rule.spec.groups[0].rules.map(({ alert }) => alert)).toEqual(
      Object.keys(CASES).map((name) => `Podvigil${name}`),
    );

    const tests = Object.entries(CASES).flatMap(([name, series]) =>
      [false, true].map((fires) => ({
        interval: '1m',
        input_series: series.map(([metric, labels, well, ill]) => ({
          series: `${metric}{job="${service.metadata.name}",namespace="ops",${labels}}`,
          values: fires ? ill : well,
        })),
        promql_expr_test: [
          {
            expr: `count(ALERTS{alertname="Podvigil${name}",alertstate="firing"})`,
            eval_time: '90m',
            exp_samples: fires ? [{ labels: '{}', value: 1 }] : [],
          },
        ],
      })),
    );
    const rules = temporaryFile('rules.json', JSON.stringify(rule.spec));
    const file = temporaryFile('tests.json', JSON.stringify({ rule_files: [rules], tests }));
    expect((await execute(tool('promtool'), ['test', 'rules', file])).stdout).toContain('SUCCESS');
  },
);

test.skipIf(!tool('prometheus') || !hasCluster)(
  'every query of the Grafana dashboard finds data in Prometheus',
  async () => {
    const { kubelet, start } = await newWorld();
    const hook = await startReceiver();
    const service = await start({
      pool: { logTail: 0, reap: { mode: 'on', failedAfter: 0 } },
      alerts: [{ name: 'ops', type: 'webhook', per: 'pod', url: hook.url }],
    });
    const folder = temporaryFolder();
    const job = {
      job_name: 'podvigil',
      scrape_interval: '250ms',
      static_configs: [{ targets: [new URL(service.url).host] }],
    };
    writeFileSync(join(folder, 'config.json'), JSON.stringify({ scrape_configs: [job] }));
    const prometheus = await startProgram(
      tool('prometheus'),
      (port) => [
        `--config.file=${folder}/config.json`,
        `--storage.tsdb.path=${folder}/data`,
        `--web.listen-address=127.0.0.1:${port}`,
      ],
      '/-/ready',
    );
    onTestFinished(prometheus.stop);

    const queued = service.api('POST /v1/pools/runners/leases', { wait: '25s' });
    await expect.poll(async () => (await service.api('GET /v1/pools/runners/demand')).body.waiting).toBe(1);
    await kubelet.create('live', status.ready());
    expect((await queued).status).toBe(201);
    for (const state of ['unready', 'ready']) {
      await kubelet.set('live', status[state]());
      await service.sees('live', state);
    }
    await kubelet.create('dead', status.failed());
    const metrics = (await service.api('GET /metrics')).body;
    for (const name of ['pick', 'queue', 'ready'])
      expect(metrics).toContain(`podvigil_${name}_seconds_count{pool="runners"} 1\n`);

    const { panels, templating } = JSON.parse(
      readFileSync(join(ROOT, 'infra/grafana/podvigil.json'), 'utf8'),
    );
    const queries = [
      ...panels.flatMap(({ targets }) => targets.map(({ expr }) => expr)),
      ...templating.list
        .filter(({ type }) => type === 'query')
        .map(({ query }) => query.replace(/^label_values\((.*), (\w+)\)$/, 'count by ($2) ($1)')),
    ];
    for (const written of queries) {
      const query = written
        .replaceAll('$job', 'podvigil')
        .replaceAll('$pool', 'runners')
        .replaceAll('$__rate_interval', '5m');
      const ask = async () =>
        (await fetch(`${prometheus.url}/api/v1/query?${new URLSearchParams({ query })}`)).json();
      await expect.poll(async () => (await ask()).data?.result.length, { message: query }).toBeGreaterThan(0);
    }
  },
);
