import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { LABELS, type Labels, type Metrics } from '../ports/metrics.ts';

/** In seconds, from a quick pick to a slow scale-up. */
const BUCKETS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 60, 120, 300, 600, 1800];

const TYPES = { counter: Counter, gauge: Gauge, histogram: Histogram };
type Description = readonly [type: keyof typeof TYPES, help: string];

export function prometheusMetrics<Name extends string>(
  descriptions: Record<Name, Description>,
): Metrics<Name> {
  const registry = new Registry();
  const all = new Map<string, Counter | Gauge | Histogram>();
  for (const [name, [type, help]] of Object.entries<Description>(descriptions)) {
    // With no label names, a gauge would show 0 before it is measured, as on a replica that does not watch.
    const options = {
      name: `podvigil_${name}`,
      help,
      labelNames: LABELS,
      buckets: BUCKETS,
      registers: [registry],
    };
    all.set(name, new TYPES[type](options));
  }
  return {
    count: (name, labels = {}, by = 1) => (all.get(name) as Gauge).inc(labels, by),
    set: (name, value, labels = {}) => (all.get(name) as Gauge).set(labels, value),
    observe: (name, value, labels = {}) => (all.get(name) as Histogram).observe(labels, value),
    async forget(isGone) {
      for (const metric of all.values())
        for (const series of (await metric.get()).values) {
          const { le, ...labels } = series.labels;
          if (isGone(labels as Labels)) metric.remove(labels);
        }
    },
    toPrometheus: () => registry.metrics(),
  };
}
