import * as z from 'zod';
import { CAUSE_KINDS, STATES } from '../contract.ts';
import { parseSelector } from '../domain/labels/selector.ts';
import { unknownPlaceholderIn } from '../domain/labels/template.ts';
import { PRESET_NAMES, RUNNERS } from '../domain/runners/all.ts';
import { DEFAULT_LOG_TAIL } from '../domain/settings/pools.ts';
import { sinkProblems } from '../domain/settings/sink-settings.ts';
import { SINK_TYPES } from '../domain/settings/types.ts';
import { duration } from '../lib/duration-schema.ts';
import { messageOf } from '../lib/errors.ts';
import { patternProblem } from '../lib/patterns.ts';
import { DURATION_HELP, HOUR, SECOND } from '../lib/time.ts';
import { ciSystem } from './ci-schema.ts';

/** podvigil.yaml as the operator writes it. The published JSON Schema is generated from this. */

const name = z
  .string()
  .regex(/^[A-Za-z0-9][-\w.]{0,62}$/, 'expected a name of up to 63 letters, digits, "-", "_" and "."');
const namespace = z
  .string()
  .regex(/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/, 'expected a namespace: lower-case letters, digits and "-"');
const delay = z.union([z.literal('never'), duration], { error: `expected ${DURATION_HELP}, or never` });
const atLeast = (ms: number, text: string) =>
  duration.refine((value) => value >= ms, `expected at least ${text}`);

const selector = z.string().superRefine((text, context) => {
  try {
    parseSelector(text);
  } catch (error) {
    context.addIssue({ code: 'custom', message: messageOf(error) });
  }
});

const template = z
  .string()
  .min(1)
  .max(500)
  .superRefine((text, context) => {
    const unknown = unknownPlaceholderIn(text);
    if (unknown !== undefined)
      context.addIssue({
        code: 'custom',
        message: `cannot fill {${unknown}}; write {namespace}, {name}, {owner}, {labels.KEY} or {annotations.KEY}`,
      });
  });

const MAX_PATTERN_LENGTH = 500;
const pattern = z
  .string()
  .min(1)
  .max(MAX_PATTERN_LENGTH)
  .superRefine((text, context) => {
    const message = text.length <= MAX_PATTERN_LENGTH && patternProblem(text);
    if (message) context.addIssue({ code: 'custom', message });
  });

const reap = z.strictObject({
  mode: z.enum(['off', 'dry-run', 'on']).default('dry-run'),
  failedAfter: delay.optional().describe('Counted from the failure. 5m, unless the preset says otherwise.'),
  succeededAfter: delay.default('never'),
  stuckAfter: delay.default('never'),
  force: z.boolean().default(false).describe('Force-delete pods whose node is gone or out of service.'),
});

const exitCode = z
  .int()
  .min(-(2 ** 31))
  .max(2 ** 32);
const rule = z
  .strictObject({
    log: pattern.optional().describe('A regular expression that the saved log matches.'),
    message: pattern.optional().describe('A regular expression that the termination message matches.'),
    exitCode: z
      .union([exitCode, z.array(exitCode).min(1).max(50)], {
        error: 'expected an exit code, or a list of up to 50',
      })
      .optional(),
    summary: z.string().min(1).max(300),
    hint: z.string().min(1).max(500).optional(),
    retryable: z.boolean().default(false).describe('The platform is at fault, so the work was interrupted.'),
  })
  .refine(
    ({ log, message, exitCode }) => (log ?? message ?? exitCode) !== undefined,
    'a rule needs log, message or exitCode',
  );

const pool = z
  .strictObject({
    namespace: z.union([z.literal('*'), namespace, z.array(namespace).min(1).max(1000)], {
      error: 'expected a namespace, a list of up to 1000, or "*"',
    }),
    selector: selector.optional().describe('A label selector, as for kubectl -l.'),
    preset: z.enum(PRESET_NAMES).optional().describe('Fills selector, container, port and reap rules.'),
    container: z.string().min(1).optional().describe('The main container.'),
    port: z.int().min(1).max(65535).optional(),
    logTail: z
      .int()
      .min(0)
      .max(5000)
      .default(DEFAULT_LOG_TAIL)
      .describe('Lines saved when a pod fails; 0 for none.'),
    redact: z
      .array(pattern)
      .max(50)
      .optional()
      .describe(
        'Regular expressions that are masked in logs, messages and Events, beside the usual secrets.',
      ),
    rules: z
      .array(rule)
      .max(50)
      .optional()
      .describe("Explanations of a plain exit. The first that matches wins, ahead of podvigil's own."),
    work: z
      .enum(['pod', 'leases'])
      .optional()
      .describe('pod: each pod runs one job. leases: a pod has work while it is leased.'),
    startTimeout: duration.prefault('10m'),
    lostAfter: duration.prefault('5m'),
    maxLeasesPerPod: z.int().min(1).max(1000).optional(),
    holdDrains: duration
      .optional()
      .describe('How long a busy pod refuses eviction once its node is cordoned.'),
    protect: z.boolean().default(false).describe('Steer scale-downs away from a pod while it is leased.'),
    minSelectable: z
      .int()
      .min(1)
      .optional()
      .describe('Fewer selectable pods for two minutes open an incident about the pool.'),
    explainOnOwner: z
      .boolean()
      .default(false)
      .describe("Leave the explanation as an Event on the pod's owner."),
    team: template
      .optional()
      .describe('Whose pods these are, such as {labels.team}. The namespace by default.'),
    job: z
      .strictObject({
        name: template,
        url: template.regex(/^(https?:\/\/|\{)/, 'expected an http or https URL'),
        project: template,
        user: template,
      })
      .partial()
      .optional()
      .describe('Templates for the job that a pod runs. They outrank the preset.'),
    reap: reap.prefault({}),
  })
  .refine(
    ({ reap, selector, preset }) =>
      reap.mode !== 'on' ||
      (selector === undefined ? preset && RUNNERS[preset].selectors.length > 0 : selector.trim()),
    {
      path: ['reap', 'mode'],
      message: '"on" needs a selector, so that reaping is limited to the pods you mean',
    },
  );

const sink = z
  .strictObject({
    name,
    type: z.enum(SINK_TYPES),
    url: z.string().optional(),
    secret: z.string().optional().describe('webhook: whsec_…; two, with a space between, while rotating.'),
    routingKey: z.string().optional().describe('pagerduty: the integration key.'),
    topicArn: z.string().optional().describe('sns: the topic.'),
    eventBus: z.string().optional().describe('eventbridge: the name or ARN of the bus.'),
    per: z.enum(['incident', 'pod']).default('incident'),
    groupWait: duration.prefault('10s').describe('How long an incident gathers pods before it opens.'),
    resolveAfter: duration.prefault('5m').describe('The quiet spell after which an incident resolves.'),
    minCount: z.int().min(1).default(1),
    pools: z.array(name).min(1).optional(),
    namespaces: z.array(namespace).min(1).optional(),
    teams: z.array(z.string().min(1)).min(1).optional(),
    selector: selector.optional().describe('A label selector, as for kubectl -l.'),
    causes: z.array(z.enum(CAUSE_KINDS)).min(1).optional(),
    states: z.array(z.enum(STATES)).min(1).optional(),
    logTail: z.boolean().default(false).describe('Send the saved log along.'),
    self: z.boolean().optional().describe('Alerts about podvigil itself. On for a sink with no filters.'),
    suspects: z
      .boolean()
      .optional()
      .describe('Incidents about nodes that kill runners. On for a sink with no filters.'),
    report: z.literal('weekly').optional().describe('Send a report of what deaths cost, each Monday.'),
    shortages: z
      .boolean()
      .optional()
      .describe(
        'Incidents about a pool below its minSelectable. On unless causes, states or selector is set.',
      ),
  })
  .superRefine((settings, context) => {
    if (settings.report && (settings.type === 'pagerduty' || settings.type === 'alertmanager'))
      context.addIssue({
        code: 'custom',
        path: ['report'],
        message: `a report would page someone through ${settings.type}; send it to another sink`,
      });
    const { per, states, self, shortages, suspects, report } = settings;
    const takesNoPod =
      per === 'incident' && states?.every((state) => state === 'ready' || state === 'starting');
    if (takesNoPod && !(self || shortages || suspects || report))
      context.addIssue({
        code: 'custom',
        path: ['states'],
        message:
          'a pod that is ready or starting is in no incident, so this sink would hear nothing; add per: pod',
      });
    for (const [key, message] of sinkProblems(settings))
      context.addIssue({ code: 'custom', path: [key], message });
  });

export const configSchema = z
  .strictObject({
    cluster: name.default('default'),
    historyFor: atLeast(SECOND, '1s').prefault('7d'),
    staleAfter: atLeast(SECOND, '1s')
      .refine((ms) => ms <= HOUR, 'expected at most 1h')
      .prefault('2m')
      .describe('How long picks go on while the cluster is out of reach.'),
    publicUrl: z
      .url({ protocol: /^https?$/, error: 'expected an http or https URL' })
      .optional()
      .describe('Alerts link to it.'),
    auth: z
      .strictObject({
        kubernetes: z
          .strictObject({ audience: z.string().min(1).max(253).default('podvigil') })
          .optional()
          .describe('Accept Kubernetes tokens for this audience, and let RBAC decide what each may do.'),
      })
      .optional(),
    pools: z
      .record(name, pool)
      .refine((pools) => Object.keys(pools).length > 0, 'expected at least one pool'),
    reaper: z
      .strictObject({
        maxPerMinute: z.int().min(1).default(120),
        pauseAboveNotReadyNodes: z
          .string({ error: 'expected a percentage such as 20%' })
          .regex(/^(100|\d{1,2}(\.\d+)?)%$/, 'expected a percentage such as 20%')
          .default('20%'),
      })
      .prefault({}),
    alerts: z.array(sink).max(50).default([]),
    ci: z.array(ciSystem(name)).max(20).default([]).describe('GitLab and GitHub, for comments and re-runs.'),
  })
  .superRefine(({ pools, alerts, ci }, context) => {
    for (const [section, noun, entries] of [
      ['alerts', 'sink', alerts],
      ['ci', 'CI system', ci],
    ] as const)
      entries.forEach((entry, i) => {
        if (entries.findIndex((other) => other.name === entry.name) < i)
          context.addIssue({
            code: 'custom',
            path: [section, i, 'name'],
            message: `another ${noun} has this name`,
          });
        entry.pools?.forEach((wanted, j) => {
          if (!Object.hasOwn(pools, wanted))
            context.addIssue({
              code: 'invalid_value',
              path: [section, i, 'pools', j],
              values: Object.keys(pools),
              input: wanted,
            });
        });
      });
    alerts.forEach((alert, i) => {
      const watched = Object.entries(pools).flatMap(([name, { namespace }]) =>
        alert.namespaces && (alert.pools?.includes(name) ?? true) ? namespace : [],
      );
      alert.namespaces?.forEach((wanted, j) => {
        if (watched.length > 0 && !watched.includes('*') && !watched.includes(wanted))
          context.addIssue({
            code: 'custom',
            path: ['alerts', i, 'namespaces', j],
            message: `${alert.pools ? "none of this sink's pools" : 'no pool'} covers this namespace, so no alert could come from it`,
          });
      });
    });
  });

export type ConfigFile = z.output<typeof configSchema>;
