/** What the service measures. */
export const METRICS = {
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
  reruns_total: ['counter', 'Decisions on running a CI job again, by outcome.'],
  ci_failures_total: ['counter', 'Tasks that a CI system failed or refused.'],
  ci_failing: ['gauge', '1 while a CI system is down or refusing.'],
  deliveries_total: ['counter', 'Attempts to deliver an alert, by outcome.'],
  config_reloads_total: ['counter', 'Reloads of the config, by outcome.'],
  config_error: ['gauge', '1 while the latest config file is refused, and an older one is in force.'],
  task_failures_total: ['counter', 'Queue messages that failed and will be tried again.'],
  tasks_dropped_total: ['counter', 'Queue messages that can never succeed, and are not tried again.'],
} as const;

/** Their values come from the config and from fixed lists, never from pods, which bounds the series. */
export const LABELS = ['pool', 'sink', 'state', 'cause', 'outcome', 'queue', 'resource', 'system'] as const;

export type Labels = Partial<Record<(typeof LABELS)[number], string>>;
export type MetricName = keyof typeof METRICS;

export interface Metrics<Name extends string = MetricName> {
  /** Adds to a counter or a gauge. */
  count(name: Name, labels?: Labels, by?: number): void;
  set(name: Name, value: number, labels?: Labels): void;
  observe(name: Name, value: number, labels?: Labels): void;
  forget(isGone: (labels: Labels) => boolean): Promise<void>;
  toPrometheus(): Promise<string>;
}
