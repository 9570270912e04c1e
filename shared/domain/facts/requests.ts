import type { Json } from '../../lib/json.ts';
import { object, objects } from '../../lib/json.ts';
import type { Requests } from '../snapshots/types.ts';
import { word } from './project-common.ts';

const DECIMAL = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];
const BINARY = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];
const GPU = /^[^/]+\/(gpu|mig-.+|i915|xe)(\.shared)?$/;

/** A Kubernetes quantity such as `500m`, `8Gi` or `1e3`. What is none counts as 0. */
function quantity(value: unknown): number {
  const text = typeof value === 'number' ? String(value) : (word(value) ?? '');
  const [, digits, suffix = ''] =
    text.match(/^(\d{0,20}\.?\d{0,20}(?:[eE][-+]?\d{1,2})?)([a-zA-Z]{0,2})$/) ?? [];
  const scale = DECIMAL.includes(suffix)
    ? 1000 ** (DECIMAL.indexOf(suffix) - 3)
    : BINARY.includes(suffix)
      ? 1024 ** BINARY.indexOf(suffix)
      : 0;
  return Number(digits) * scale || 0;
}

/** A limit with no request is the request too. */
function asked(resources: unknown, matches: (name: string) => boolean): number {
  const { limits, requests } = object(resources);
  return Object.entries({ ...object(limits), ...object(requests) }).reduce(
    (sum, [name, value]) => sum + (matches(name) ? quantity(value) : 0),
    0,
  );
}

/** As the scheduler counts: containers and sidecars add up, unless an init container needs more. */
function total(spec: Json, matches: (name: string) => boolean): number {
  let [sidecars, peak] = [0, 0];
  for (const { resources, restartPolicy } of objects(spec.initContainers)) {
    if (restartPolicy === 'Always') sidecars += asked(resources, matches);
    else peak = Math.max(peak, sidecars + asked(resources, matches));
  }
  const running = objects(spec.containers).reduce(
    (sum, { resources }) => sum + asked(resources, matches),
    sidecars,
  );
  const ofPod = asked({ requests: object(spec.resources).requests }, matches);
  return (ofPod || Math.max(peak, running)) + asked({ requests: spec.overhead }, matches);
}

/** Undefined for a pod that asks for nothing. */
export function projectRequests(spec: Json): Requests | undefined {
  const cpu = Math.round(total(spec, (name) => name === 'cpu') * 1000) / 1000;
  const memory = Math.round(total(spec, (name) => name === 'memory'));
  const gpu = total(spec, (name) => GPU.test(name));
  return cpu || memory || gpu ? { cpu, memory, gpu } : undefined;
}
