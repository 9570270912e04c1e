/** One registry with two outputs: Prometheus text, and CloudWatch's embedded format on Lambda. */

const METRICS = {
  observations_total: ['counter', 'Observations that the watcher sent.'],
  observation_lag_seconds: ['gauge', 'From the watcher to the table, for the latest observation.'],
  watcher_connected: ['gauge', '1 while every watch is open and caught up.'],
  watcher_relists_total: ['counter', 'Full lists of a resource.'],
  caught_up: ['gauge', '1 while the table is caught up with the cluster, in every namespace.'],
  verdicts_total: ['counter', 'Changes of state or cause.'],
  pods: ['gauge', 'Pods that exist, by pool and state.'],
  picks_total: ['counter', 'Picks, by outcome.'],
  pick_seconds: ['histogram', 'Time to find and confirm a pod, without the time in line.'],
  ready_seconds: ['histogram', "From a pod's creation until it was first ready."],
  leases: ['gauge', 'Leases that hold a pod.'],
  queue_length: ['gauge', 'Requests that are in line for a pod.'],
  desired_pods: ['gauge', 'The pods that the leases and the line call for.'],
  queue_seconds: ['histogram', 'Time in line, of the requests that had to wait and were served.'],
  open_waits: ['gauge', 'Requests that are waiting for a change.'],
  reaps_total: ['counter', 'Reaps, by outcome.'],
  reaper_paused: ['gauge', '1 while the breaker or an operator pauses reaping.'],
  deliveries_total: ['counter', 'Attempts to deliver an alert, by outcome.'],
  config_reloads_total: ['counter', 'Reloads of the config, by outcome.'],
  config_error: ['gauge', '1 while the latest config file is refused, and an older one is in force.'],
  task_failures_total: ['counter', 'Queue messages that failed and will be tried again.'],
  tasks_dropped_total: ['counter', 'Queue messages that can never succeed, and are not tried again.'],
} as const;

/** In seconds, from a quick pick to a slow scale-up. */
const BOUNDS = [
  0.001,
  0.0025,
  0.005,
  0.01,
  0.025,
  0.1,
  0.25,
  1,
  2.5,
  10,
  30,
  60,
  120,
  300,
  600,
  1800,
  Infinity,
];

type ServiceMetric = keyof typeof METRICS;
type Descriptions = Record<string, readonly [type: 'counter' | 'gauge' | 'histogram', help: string]>;
type Labels = Record<string, string>;

interface Series {
  name: string;
  labels: Labels;
  value: number;
  /** For a histogram, whose `value` is the sum: how many were at most each bound. */
  buckets?: number[];
}

function linesOf({ name, labels, value, buckets }: Series): string[] {
  const line = (suffix: string, number: number | undefined, more: Labels = {}) => {
    const pairs = Object.entries({ ...labels, ...more }).map(
      ([key, text]) => `${key}=${JSON.stringify(text)}`,
    );
    return `podvigil_${name}${suffix}${pairs.length > 0 ? `{${pairs.join(',')}}` : ''} ${number}`;
  };
  if (!buckets) return [line('', value)];
  const counts = BOUNDS.map((bound, i) =>
    line('_bucket', buckets[i], { le: bound === Infinity ? '+Inf' : String(bound) }),
  );
  return [...counts, line('_sum', value), line('_count', buckets.at(-1))];
}

/** Label values come from the config and from fixed lists, never from pods, which bounds the series. */
export class Metrics<Name extends string = ServiceMetric> {
  readonly #series = new Map<string, Series>();
  readonly #descriptions: Descriptions;

  constructor(descriptions: Descriptions = METRICS) {
    this.#descriptions = descriptions;
  }

  count(name: Name, labels: Labels = {}, by = 1): void {
    this.#find(name, labels).value += by;
  }

  set(name: Name, value: number, labels: Labels = {}): void {
    this.#find(name, labels).value = value;
  }

  observe(name: Name, value: number, labels: Labels = {}): void {
    const series = this.#find(name, labels);
    series.value += value;
    series.buckets = BOUNDS.map((bound, i) => (series.buckets?.[i] ?? 0) + Number(value <= bound));
  }

  forget(isGone: (labels: Labels) => boolean): void {
    for (const [key, { labels }] of this.#series) if (isGone(labels)) this.#series.delete(key);
  }

  toPrometheus(): string {
    const all = [...this.#series.values()];
    const lines = Object.entries(this.#descriptions).flatMap(([name, [type, help]]) => [
      `# HELP podvigil_${name} ${help}`,
      `# TYPE podvigil_${name} ${type}`,
      ...all.filter((series) => series.name === name).flatMap(linesOf),
    ]);
    return `${lines.join('\n')}\n`;
  }

  /** Log lines for what was measured since the last call. CloudWatch bills by series, so most labels are no dimension, and histograms are left out. */
  drainToCloudWatch(stack: string, now: number): string[] {
    const lines = [...this.#series.values()]
      .filter(({ buckets }) => !buckets)
      .map(({ name, labels, value }) => {
        const Dimensions = [labels.outcome ? ['stack', 'outcome'] : ['stack']];
        const CloudWatchMetrics = [{ Namespace: 'podvigil', Dimensions, Metrics: [{ Name: name }] }];
        return JSON.stringify({
          _aws: { Timestamp: now, CloudWatchMetrics },
          stack,
          ...labels,
          [name]: value,
        });
      });
    this.#series.clear();
    return lines;
  }

  #find(name: Name, labels: Labels): Series {
    const key = `${name} ${Object.values(labels).join(' ')}`;
    const series = this.#series.get(key) ?? { name, labels, value: 0 };
    this.#series.set(key, series);
    return series;
  }
}
