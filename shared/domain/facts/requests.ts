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

const NOTHING: Requests = { cpu: 0, memory: 0, gpu: 0 };

const combine = (a: Requests, b: Requests, by = (x: number, y: number) => x + y): Requests => ({
  cpu: by(a.cpu, b.cpu),
  memory: by(a.memory, b.memory),
  gpu: by(a.gpu, b.gpu),
});

/** A limit with no request is the request too. */
function asked(resources: unknown): Requests {
  const { limits, requests } = object(resources);
  if (!limits && !requests) return NOTHING;
  const all = { ...object(limits), ...object(requests) };
  const gpu = Object.keys(all).reduce((sum, name) => sum + (GPU.test(name) ? quantity(all[name]) : 0), 0);
  return { cpu: quantity(all.cpu), memory: quantity(all.memory), gpu };
}

/** As the scheduler counts: containers and sidecars add up, unless an init container needs more. */
function total(spec: Json): Requests {
  let [running, peak] = [NOTHING, NOTHING];
  for (const { resources, restartPolicy } of objects(spec.initContainers)) {
    if (restartPolicy === 'Always') running = combine(running, asked(resources));
    else peak = combine(peak, combine(running, asked(resources)), Math.max);
  }
  for (const { resources } of objects(spec.containers)) running = combine(running, asked(resources));
  const ofPod = asked({ requests: object(spec.resources).requests });
  const needed = combine(ofPod, combine(peak, running, Math.max), (own, counted) => own || counted);
  return combine(needed, asked({ requests: spec.overhead }));
}

/** Undefined for a pod that asks for nothing. */
export function projectRequests(spec: Json): Requests | undefined {
  const sum = total(spec);
  const [cpu, memory, gpu] = [Math.round(sum.cpu * 1000) / 1000, Math.round(sum.memory), sum.gpu];
  return cpu || memory || gpu ? { cpu, memory, gpu } : undefined;
}
