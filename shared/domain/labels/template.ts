/** Text such as `https://ci.example.com/jobs/{labels.job-id}`, filled in from a pod. */

export interface TemplateValues {
  namespace: string;
  name: string;
  /** The name of the pod's owner. */
  owner?: string;
  labels: Record<string, string>;
  annotations?: Record<string, string>;
}

const PLACEHOLDER = /\{([^{}]*)\}/g;
const KNOWN = /^(namespace|name|owner|(labels|annotations)\.[\w./-]+)$/;

const placeholdersIn = (template: string) => [...template.matchAll(PLACEHOLDER)].map(([, name = '']) => name);

export const unknownPlaceholderIn = (template: string): string | undefined =>
  placeholdersIn(template).find((name) => !KNOWN.test(name));

export const keysIn = (templates: string[], of: 'labels' | 'annotations'): string[] =>
  templates
    .flatMap(placeholdersIn)
    .flatMap((name) => (name.startsWith(`${of}.`) ? name.slice(of.length + 1) : []));

function lookUp(name: string, pod: TemplateValues): string | undefined {
  if (name === 'namespace' || name === 'name' || name === 'owner') return pod[name];
  const [map = {}, key] = [
    name.startsWith('labels.') ? pod.labels : pod.annotations,
    name.slice(name.indexOf('.') + 1),
  ];
  return Object.hasOwn(map, key) ? map[key] : undefined;
}

/** Undefined if the pod lacks any of the values. `encode` is for those that stand within other text. */
export function fill(
  template: string,
  pod: TemplateValues,
  encode = (value: string) => value,
): string | undefined {
  let isWhole = true;
  const text = template.replace(PLACEHOLDER, (all, name: string) => {
    const value = lookUp(name, pod);
    isWhole &&= Boolean(value);
    return all === template ? (value ?? '') : encode(value ?? '');
  });
  return isWhole ? text : undefined;
}
