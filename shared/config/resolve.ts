import { CAUSE_KINDS, type CauseKind } from '../contract.ts';
import { parseSelector } from '../domain/labels/selector.ts';
import { RUNNERS } from '../domain/runners/all.ts';
import type { Config, Pool, SinkConfig } from '../domain/settings/types.ts';
import { digest } from '../lib/digest.ts';
import { MINUTE } from '../lib/time.ts';
import type { ConfigFile } from './schema.ts';

const ROUTINE: CauseKind[] = ['deleted', 'completed', 'gated'];
const ALERTED = CAUSE_KINDS.filter((kind) => !ROUTINE.includes(kind));
/** Nobody should be paged for a job's own exit 1. */
const PLATFORM_FAULTS: CauseKind[] = [
  'preempted',
  'evicted',
  'node-lost',
  'node-shutdown',
  'node-fault',
  'rejected',
  'volume',
  'network',
  'unschedulable',
];

/** Applies presets and the defaults that depend on other settings. */
export function resolveConfig(file: ConfigFile, poolOrder: string[]): Config {
  return {
    cluster: file.cluster,
    historyFor: file.historyFor,
    staleAfter: file.staleAfter,
    audience: file.auth?.kubernetes?.audience,
    publicUrl: file.publicUrl?.replace(/\/+$/, '') ?? null,
    pools: Object.entries(file.pools)
      .sort(([a], [b]) => poolOrder.indexOf(a) - poolOrder.indexOf(b))
      .map(([name, pool]) => resolvePool(name, pool)),
    reaper: {
      maxPerMinute: file.reaper.maxPerMinute,
      pauseAboveNotReadyNodes: Number.parseFloat(file.reaper.pauseAboveNotReadyNodes),
    },
    alerts: file.alerts.map(resolveSink),
    ci: file.ci.map(({ url = 'https://api.github.com', ...system }) => ({
      ...system,
      url: url.replace(/(\/api\/v4)?\/*$/, ''),
    })),
  };
}

function resolvePool(name: string, settings: ConfigFile['pools'][string]): Pool {
  const preset = settings.preset && RUNNERS[settings.preset];
  const selectors = (
    settings.selector === undefined ? (preset?.selectors ?? []) : [settings.selector]
  ).filter((text) => text.trim());
  const { failedAfter, ...reap } = settings.reap;
  const pool = {
    name,
    namespaces: settings.namespace === '*' ? ('*' as const) : [...new Set([settings.namespace].flat())],
    selectorText: selectors.join(' or ') || null,
    selectors: selectors.length > 0 ? selectors.map(parseSelector) : [[]],
    preset: settings.preset ?? null,
    containers: [...(settings.container ? [settings.container] : []), ...(preset?.containers ?? [])],
    port: settings.port ?? preset?.port ?? null,
    logTail: settings.logTail,
    startTimeout: settings.startTimeout,
    lostAfter: settings.lostAfter,
    maxLeasesPerPod: settings.maxLeasesPerPod ?? null,
    protect: settings.protect,
    holdDrains: settings.holdDrains || undefined,
    work: settings.work,
    rules: settings.rules,
    team: settings.team,
    job: settings.job,
    reap: {
      ...reap,
      failedAfter: failedAfter ?? (preset?.reapAtOnce ? 0 : 5 * MINUTE),
      failedAfterIsSet: failedAfter !== undefined,
    },
  };
  const { minSelectable, explainOnOwner, redact } = settings;
  return { ...pool, fingerprint: digest(pool), minSelectable, explainOnOwner, redact };
}

function defaultCauses({ type, per }: ConfigFile['alerts'][number]): CauseKind[] {
  if (type === 'pagerduty') return PLATFORM_FAULTS;
  // A receiver of pods' events may take each for a pod that exists.
  return per === 'pod' ? ALERTED.filter((kind) => kind !== 'not-created') : ALERTED;
}

function resolveSink(sink: ConfigFile['alerts'][number]): SinkConfig {
  const { per, pools, namespaces, teams, causes, states } = sink;
  const selector = sink.selector?.trim() ? parseSelector(sink.selector) : undefined;
  const takesAnyTrouble = per === 'incident' && !causes && !states && !selector;
  return {
    ...sink,
    selector,
    causes: causes ?? defaultCauses(sink),
    interruptions: !causes && sink.type !== 'pagerduty',
    self: sink.self ?? (takesAnyTrouble && !pools && !namespaces && !teams),
    mayStandIn: per === 'incident' && sink.self !== false,
    shortages: sink.shortages ?? takesAnyTrouble,
    suspects:
      sink.suspects ?? (takesAnyTrouble && !pools && !namespaces && !teams && sink.type !== 'pagerduty'),
  };
}
