import * as z from 'zod';
import type * as contract from '../../../shared/contract.ts';
import {
  CAUSE_KINDS,
  DELIVERY_STATUSES,
  JOB_STATES,
  LEASE_STATUSES,
  LOG_ABSENCES,
  OUTCOMES,
  REAP_DECISIONS,
  REPORT_KEYS,
  STATES,
} from '../../../shared/contract.ts';

/** The schema of every answer. The compiler holds them to the contract's types, and the routes to them. */

const text = z.string();
const maybeText = text.nullable();
const time = z.iso.datetime();
const state = z.enum(STATES);
const kind = z.enum(CAUSE_KINDS);
const counts = z.record(state, z.int());
const page = { cursor: maybeText };
const keptSince = time.optional().describe('Given if `since` reaches back further than records are kept.');

const cause: z.ZodType<contract.Cause> = z.object({
  kind,
  by: maybeText,
  reason: maybeText,
  message: maybeText,
  container: maybeText,
  exitCode: z.int().nullable(),
  peer: z.object({ name: text, uid: text, kind }).optional(),
});
const verdictFields = {
  cluster: text,
  pool: maybeText,
  namespace: text,
  name: text,
  uid: text,
  node: maybeText,
  ip: maybeText,
  port: z.int().nullable(),
  owner: z.object({ kind: text, name: text }).nullable(),
  labels: z.record(text, text),
  team: maybeText,
  job: z.object({ name: maybeText, url: maybeText, project: maybeText, user: maybeText }).nullable(),
  image: maybeText,
  startedAt: time.nullable(),
  requests: z.object({ cpu: z.number(), memory: z.number(), gpu: z.number() }).nullable(),
  placeholder: z.literal(true).optional(),
  state,
  since: time,
  cause: cause.nullable(),
  selectable: z.boolean(),
  stopped: z.boolean(),
  retryable: z.boolean(),
  restarts: z.int(),
  risk: z.object({ reason: text, message: text }).nullable(),
  deadline: time.nullable(),
  summary: text,
  lastKnown: maybeText,
  hint: maybeText,
};
const verdict: z.ZodType<contract.Verdict> = z.object(verdictFields);
const reap: z.ZodType<contract.ReapAnswer> = z.object({
  decision: z.enum(REAP_DECISIONS),
  reason: text,
  dueAt: time.nullable(),
});
const job: z.ZodType<contract.JobVerdict> = z.object({
  namespace: text,
  name: text,
  uid: text,
  state: z.enum(JOB_STATES),
  cause: cause.nullable(),
  summary: text,
  hint: maybeText,
  retryable: z.boolean(),
  pods: z.array(verdict),
  truncated: z.literal(true).optional(),
});
const node: z.ZodType<contract.NodeStatus> = z.object({
  name: text,
  ready: z.boolean(),
  risk: verdictFields.risk,
  suspect: z.boolean(),
  evidence: maybeText,
  deaths: z.int().nullable(),
  successes: z.int().nullable(),
});
const brake: z.ZodType<contract.Brake> = z.object({ pool: maybeText, since: time, until: time.nullable() });
const pool: z.ZodType<contract.PoolSummary> = z.object({
  name: text,
  namespace: z.union([text, z.array(text)]),
  selector: maybeText,
  preset: maybeText,
  port: z.int().nullable(),
  reapMode: z.enum(['off', 'dry-run', 'on']),
  holdDrains: maybeText,
  counts,
  goneTruncated: z.boolean(),
  observedAt: time.nullable(),
});
const tile: z.ZodType<contract.Tile> = z.object({
  namespace: text,
  name: text,
  uid: text,
  node: maybeText,
  state,
  cause: kind.nullable(),
  atRisk: z.boolean(),
});
const entry: z.ZodType<contract.HistoryEntry> = z.object({
  at: time,
  event: z.enum(['state', 'reaped']),
  pod: verdict,
});
const incident: z.ZodType<contract.IncidentSummary> = z.object({
  id: text,
  sink: text,
  pool: maybeText,
  scope: text,
  cause,
  summary: text,
  count: z.int(),
  status: z.enum(['pending', 'open', 'resolved']),
  openedAt: time,
  resolvedAt: time.nullable(),
});
const delivery: z.ZodType<contract.DeliverySummary> = z.object({
  id: text,
  sink: text,
  type: text,
  summary: text,
  status: z.enum(DELIVERY_STATUSES),
  attempts: z.int(),
  createdAt: time,
  nextAttemptAt: time.nullable(),
  answer: maybeText,
});

export const SCHEMAS = {
  Cause: cause,
  Verdict: verdict,
  Problem: z.object({
    title: text,
    status: z.int(),
    code: text,
    detail: text,
    counts: counts.optional(),
    pod: verdict.optional(),
    ticket: text.optional(),
    position: z.int().optional(),
  }) satisfies z.ZodType<contract.Problem>,
  Nothing: z.null(),
  Health: z.object({ status: z.literal('ok') }),
  Status: z.object({
    cluster: text,
    version: text,
    caughtUp: z.boolean(),
    observedAt: time.nullable(),
    behind: z.array(z.object({ namespace: text, reason: text, observedAt: time.nullable() })),
    clockSkewSeconds: z.int().nullable(),
    storageFault: maybeText,
    config: z.object({ error: maybeText }),
    nodes: z.object({ total: z.int(), notReady: z.int() }).nullable(),
    reaper: z.object({ paused: z.boolean(), breaker: maybeText, pauses: z.array(brake) }),
    alerts: z.object({ sinks: z.array(z.object({ name: text, type: text })), silences: z.array(brake) }),
  }) satisfies z.ZodType<contract.ServiceStatus>,
  Pools: z.object({
    pools: z.array(pool),
    mayOperate: z.boolean(),
  }) satisfies z.ZodType<contract.PoolListing>,
  Pods: z.object({ pods: z.array(verdict), ...page }),
  Tiles: z.object({ tiles: z.array(tile), truncated: z.boolean() }),
  Selection: z.object({
    pod: verdict,
    confirmed: z.boolean(),
    observedAt: time.nullable(),
  }) satisfies z.ZodType<contract.Selection>,
  PodDetail: z.object({
    ...verdictFields,
    history: z.array(z.object({ at: time, state, cause: cause.nullable(), summary: text })),
    reap,
    logTail: maybeText,
    logAbsence: z.enum(LOG_ABSENCES).nullable(),
    namesakes: z.array(verdict).optional(),
  }) satisfies z.ZodType<contract.PodDetail>,
  PodWait: z.object({
    outcome: z.enum(OUTCOMES),
    pod: verdict.nullable(),
    stale: z.literal(true).optional(),
    resume: text,
  }) satisfies z.ZodType<contract.PodWait>,
  GroupWait: z.object({
    outcome: z.enum(OUTCOMES),
    pods: z.array(verdict),
    truncated: z.literal(true).optional(),
    stale: z.literal(true).optional(),
    resume: text,
  }) satisfies z.ZodType<contract.GroupWait>,
  Job: job,
  JobWait: z.object({
    outcome: z.enum(OUTCOMES),
    job: job.nullable(),
    stale: z.literal(true).optional(),
    resume: text,
  }) satisfies z.ZodType<contract.JobWait>,
  Lease: z.object({
    id: text,
    status: z.enum(LEASE_STATUSES),
    cause: cause.nullable(),
    summary: maybeText,
    expiresAt: time,
    ttl: text,
    rejoined: z.literal(true).optional(),
    pod: verdict,
  }) satisfies z.ZodType<contract.Lease>,
  Leases: z.object({
    leases: z.array(
      z.object({
        id: text.optional(),
        holder: maybeText,
        key: maybeText,
        status: z.enum(LEASE_STATUSES),
        grantedAt: time,
        pod: verdict,
      }),
    ),
    waiting: z.array(z.object({ holder: maybeText, since: time })),
    truncated: z.boolean(),
  }) satisfies z.ZodType<contract.LeaseListing>,
  Demand: z.object({
    leases: z.int(),
    waiting: z.int(),
    selectable: z.int(),
    desiredPods: z.int(),
  }) satisfies z.ZodType<contract.Demand>,
  History: z.object({ entries: z.array(entry), keptSince, ...page }),
  Deaths: z.object({
    bucketSeconds: z.int(),
    buckets: z.array(z.object({ at: time, counts: z.partialRecord(kind, z.int()) })),
    truncated: z.boolean(),
  }) satisfies z.ZodType<contract.DeathCounts>,
  DeathList: z.object({ deaths: z.array(z.object({ at: time, pod: verdict })), keptSince, ...page }),
  Report: z.object({
    since: time,
    truncated: z.literal(true).optional(),
    by: z.enum(REPORT_KEYS),
    rows: z.array(
      z.object({
        key: maybeText,
        deaths: z.int(),
        retryable: z.int(),
        podHours: z.number(),
        cpuHours: z.number(),
        gpuHours: z.number(),
        platformHours: z.number(),
      }),
    ),
  }) satisfies z.ZodType<contract.Report>,
  Nodes: z.object({ nodes: z.array(node), ...page }),
  Brakes: z.object({ brakes: z.array(brake) }),
  Plan: z.object({ plan: z.array(z.object({ pod: verdict, reap })), ...page }),
  Incidents: z.object({ incidents: z.array(incident), ...page }),
  Deliveries: z.object({ deliveries: z.array(delivery), ...page }),
  Delivery: delivery,
};

export type SchemaName = keyof typeof SCHEMAS;
export type Responses = { [Name in SchemaName]: z.output<(typeof SCHEMAS)[Name]> };
