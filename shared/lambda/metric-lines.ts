import { MINUTE } from '../lib/time.ts';
import type { Invocation } from '../ports/invocation.ts';
import { type Labels, METRICS, type MetricName, type Metrics } from '../ports/metrics.ts';

interface Series {
  name: MetricName;
  labels: Labels;
  value: number;
}

/** Holds what was measured since the last drain. CloudWatch bills by series, so histograms are left out. */
export function cloudWatchMetrics(): Metrics & { drain(stack: string, now: number): string[] } {
  const all = new Map<string, Series>();
  const find = (name: MetricName, labels: Labels = {}) => {
    const key = `${name} ${Object.values(labels).join(' ')}`;
    const series = all.get(key) ?? { name, labels, value: 0 };
    all.set(key, series);
    return series;
  };
  return {
    count(name, labels, by = 1) {
      find(name, labels).value += by;
    },
    set(name, value, labels) {
      find(name, labels).value = value;
    },
    observe() {},
    // Nothing outlasts a drain.
    async forget() {},
    async toPrometheus() {
      const copy = (await import('../adapters/prometheus.ts')).prometheusMetrics(METRICS);
      for (const { name, labels, value } of all.values()) copy.count(name, labels, value);
      return copy.toPrometheus();
    },
    drain(stack, now) {
      // `open_waits` is 0 between requests.
      const measured = [...all.values()].filter(({ name }) => name !== 'open_waits');
      all.clear();
      return measured.map((series) => lineOf(series, stack, now));
    },
  };
}

/** CloudWatch's embedded format. Counters add up over every label but `outcome`; gauges would be mixed. */
function lineOf({ name, labels, value }: Series, stack: string, now: number): string {
  const isGauge = METRICS[name][0] === 'gauge';
  const Dimensions = [['stack', ...Object.keys(labels).filter((key) => isGauge || key === 'outcome')]];
  const CloudWatchMetrics = [{ Namespace: 'podvigil', Dimensions, Metrics: [{ Name: name }] }];
  return JSON.stringify({ _aws: { Timestamp: now, CloudWatchMetrics }, stack, ...labels, [name]: value });
}

export type Handler<Event, Result> = (event: Event, context: Invocation) => Promise<Result>;

/** Drains before Lambda freezes the process, and each minute meanwhile, since the watcher runs for fifteen. */
export const withMetrics =
  <Event, Result>(handler: Handler<Event, Result>, drain: () => void): Handler<Event, Result> =>
  async (event, context) => {
    const timer = setInterval(drain, MINUTE);
    try {
      return await handler(event, context);
    } finally {
      clearInterval(timer);
      drain();
    }
  };
