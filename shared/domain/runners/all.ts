import { digest } from '../../lib/digest.ts';
import { matches, parseSelector } from '../labels/selector.ts';
import { airflow } from './airflow.ts';
import { arc } from './arc.ts';
import { argo } from './argo.ts';
import { batchJob } from './batch-job.ts';
import { buildkite } from './buildkite.ts';
import { buildx } from './buildx.ts';
import { gitlab } from './gitlab.ts';
import { jenkins } from './jenkins.ts';
import type { Runner } from './runner.ts';
import { skypilot } from './skypilot.ts';
import { spark, sparkDriver, sparkExecutor } from './spark.ts';
import { tekton } from './tekton.ts';
import { tofuController } from './tofu-controller.ts';

/** Every tool, by the name of its preset. Of two that recognise a pod, the first speaks for it. */
export const RUNNERS = {
  buildx,
  'tofu-controller': tofuController,
  skypilot,
  gitlab,
  arc,
  jenkins,
  buildkite,
  tekton,
  argo,
  airflow,
  'spark-driver': sparkDriver,
  'spark-executor': sparkExecutor,
  spark,
  job: batchJob,
} satisfies Record<string, Runner>;

export type PresetName = keyof typeof RUNNERS;
export const PRESET_NAMES = Object.keys(RUNNERS) as PresetName[];

const parsed = PRESET_NAMES.flatMap((name) =>
  RUNNERS[name].selectors.map((text) => ({ name, selector: parseSelector(text) })),
);
export const PRESET_SELECTORS = parsed.map(({ selector }) => selector);

/** Each selector begins with a label that its pods must have, so a pod is matched only against those that it may meet. */
const byFirstLabel = new Map(
  parsed.map(({ selector: [first] }) => [
    first?.key,
    parsed.filter(({ selector }) => selector[0]?.key === first?.key),
  ]),
);

function recognising(labels: Record<string, string>): readonly PresetName[] {
  const names: PresetName[] = [];
  for (const key in labels)
    for (const { name, selector } of byFirstLabel.get(key) ?? [])
      if (matches(selector, labels)) names.push(name);
  return names.length < 2 ? names : PRESET_NAMES.filter((name) => names.includes(name));
}

/** The presets that recognise a pod, and its pool's own. A batch Job comes last, since other tools make Jobs too. */
export function presetsOf(labels: Record<string, string>, ofPool?: PresetName | null): readonly PresetName[] {
  const recognised = recognising(labels);
  return ofPool && !recognised.includes(ofPool)
    ? [...recognised, ofPool].sort((a, b) => Number(a === 'job') - Number(b === 'job'))
    : recognised;
}

export function runnerOf(labels: Record<string, string>, ofPool?: PresetName | null): Runner | undefined {
  const [name] = presetsOf(labels, ofPool);
  return name && RUNNERS[name];
}

/** The same for every page of one job. */
export function jobKeyOf(url: string): string {
  const { host, pathname, search } = new URL(url);
  const page = Object.values(RUNNERS)
    .map(({ jobPage }) => jobPage && pathname.match(jobPage)?.[0])
    .find(Boolean);
  return `job-${digest(host, page ?? `${pathname.replace(/\/$/, '')}${search}`)}`;
}
