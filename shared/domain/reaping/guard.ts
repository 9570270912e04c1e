import type { Json } from '../../lib/json.ts';
import { isObject, object, objects, string, strings } from '../../lib/json.ts';
/**
 * The last check before a delete: names the main container, if it is running and ready. It reads the pod as the API
 * server sent it, and on purpose shares no code with the projection or the verdict, so that a fault there stops here.
 */
export function workingContainer(raw: Json, declared: string[]): string | undefined {
  const annotated = object(object(raw.metadata).annotations)['kubectl.kubernetes.io/default-container'];
  const names = strings(objects(object(raw.spec).containers).map(({ name }) => name));
  const fitting = (pattern: string) =>
    names.filter(
      (name) => name === pattern || (pattern.endsWith('*') && name.startsWith(pattern.slice(0, -1))),
    );
  const mains = new Set(
    [...declared, ...strings([annotated])].map(fitting).find(({ length }) => length) ?? names,
  );
  const working = objects(object(raw.status).containerStatuses).find(({ name, ready, state }) => {
    const { running, terminated } = object(state);
    return mains.has(String(name)) && ready === true && isObject(running) && !isObject(terminated);
  });
  return string(working?.name);
}
