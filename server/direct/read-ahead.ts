import type { Cluster, ListPage, Scope } from '../../shared/ports/cluster.ts';
import { listAll } from './narrowed-cluster.ts';

const idOf = ({ resource, namespace, fieldSelector, labelSelector }: Scope) =>
  JSON.stringify([resource, namespace, fieldSelector, labelSelector]);

/**
 * The watcher lists one kind after another, and the API server reads a whole namespace for most selections. So they are
 * all asked for at the start, and the first list of each is answered with that. Its watch brings what has changed since.
 */
export function readingAhead(whole: Cluster, signal: AbortSignal) {
  const pages = new Map<string, Promise<ListPage>>();
  function read(scope: Scope): Promise<ListPage> {
    const page = pages.get(idOf(scope)) ?? listAll(whole, scope, signal);
    // Whoever takes it hears of its error.
    page.catch(() => {});
    pages.set(idOf(scope), page);
    return page;
  }
  const cluster: Cluster = {
    ...whole,
    list(scope, ...rest) {
      const page = pages.get(idOf(scope));
      pages.delete(idOf(scope));
      return page ?? whole.list(scope, ...rest);
    },
  };
  return { read, cluster };
}
