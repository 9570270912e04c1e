import { EventEmitter, on, setMaxListeners } from 'node:events';
import { resourceVersionOf } from '../../shared/domain/facts/project-common.ts';
import { compareRv } from '../../shared/domain/snapshots/version.ts';
import { KubeError } from '../../shared/lib/errors.ts';
import { integer, type Json, string } from '../../shared/lib/json.ts';
import { sleep } from '../../shared/lib/time.ts';
import type { Cluster, ListPage, Scope, WatchEvent } from '../../shared/ports/cluster.ts';
import { scopesAround } from './scopes.ts';

/** Each selection takes a connection, so beyond this many, one watch takes all of that resource. */
export const MAX_SELECTIONS = 50;
const PAGE = 500;

interface Selection {
  scope: Scope;
  /** Everything up to this version has been handed on. */
  position?: string;
}

export async function listAll(cluster: Cluster, scope: Scope, signal?: AbortSignal): Promise<ListPage> {
  const items: Json[] = [];
  let page: ListPage | undefined;
  do {
    page = await cluster.list(scope, PAGE, page?.next, signal);
    items.push(...page.items);
  } while (page.next);
  return { items, resourceVersion: page.resourceVersion };
}

const refuse = () => Promise.reject(new KubeError('--direct changes nothing in the cluster', 403));

/**
 * A cluster that holds only what the given scopes select, and what bears on that, and takes no write. A selector cannot
 * say "or", so each list and watch of the watcher's is made of several, and a watch gains one with each new pod.
 */
export function narrowedCluster(whole: Cluster, pods: Scope, scopes: Scope[]) {
  const selections = new Map<string, Map<string, Selection>>();
  const news = new EventEmitter();
  const listing = new Set<Promise<unknown>>();
  const keyOf = ({ resource, namespace }: Scope) => `${resource}/${namespace}`;
  const within = (scope: Scope) => [...(selections.get(keyOf(scope))?.values() ?? [])];

  function select(wanted: Scope): void {
    const { resource, namespace } = wanted;
    const known = selections.get(keyOf(wanted)) ?? new Map<string, Selection>();
    const scope: Scope = known.size < MAX_SELECTIONS ? wanted : { resource, namespace };
    const idOf = ({ fieldSelector, labelSelector }: Scope) => `${fieldSelector} ${labelSelector}`;
    if (known.has(idOf(wanted)) || known.has(idOf(scope))) return;
    const selection = { scope };
    selections.set(keyOf(scope), known.set(idOf(scope), selection));
    news.emit(keyOf(scope), selection);
  }
  const see = ({ resource }: Scope, raw: Json) => scopesAround(resource, raw).forEach(select);

  async function list({ scope }: Selection, signal?: AbortSignal): Promise<ListPage> {
    const reading = listAll(whole, scope, signal);
    listing.add(reading);
    const page = await reading.finally(() => listing.delete(reading));
    for (const raw of page.items) see(scope, raw);
    return page;
  }

  async function follow(selection: Selection, send: (batch: WatchEvent[]) => void, signal: AbortSignal) {
    if (!selection.position) {
      const { items, resourceVersion } = await list(selection, signal);
      signal.throwIfAborted();
      selection.position = resourceVersion;
      send(items.map((object) => ({ type: 'ADDED', object })));
    }
    for (; !signal.aborted; await sleep(100, signal))
      for await (const batch of await whole.watch(selection.scope, selection.position, signal))
        for (const event of batch) {
          const { type, object } = event;
          signal.throwIfAborted();
          if (type === 'ERROR') throw new KubeError(string(object.message) ?? '', integer(object.code));
          selection.position = resourceVersionOf(object);
          if (type !== 'BOOKMARK') see(selection.scope, object);
          send([event]);
        }
  }

  async function* watchAll(scope: Scope, stop: AbortSignal): AsyncGenerator<WatchEvent[]> {
    const [merged, ended] = [new EventEmitter(), new AbortController()];
    const signal = AbortSignal.any([stop, ended.signal]);
    setMaxListeners(0, signal);
    const batches = on(merged, 'batch', { signal });
    const start = (selection: Selection) =>
      follow(selection, (batch) => merged.emit('batch', batch), signal).catch((error) => {
        if (merged.listenerCount('error') > 0) merged.emit('error', error);
      });
    within(scope).forEach(start);
    news.on(keyOf(scope), start);
    try {
      for await (const [batch] of batches) yield batch;
    } finally {
      news.off(keyOf(scope), start);
      ended.abort();
    }
  }

  /** The watcher resumes this one watch by itself, and so knows when it has caught up. */
  async function* watchPods(batches: AsyncIterable<WatchEvent[]>): AsyncGenerator<WatchEvent[]> {
    for await (const batch of batches) {
      for (const { type, object } of batch) if (type === 'ADDED' || type === 'MODIFIED') see(pods, object);
      yield batch;
    }
  }

  const cluster: Cluster = {
    ...whole,
    async list(scope, limit, _, signal) {
      if (scope.resource === 'pods') return list({ scope: pods }, signal);
      const pages = await Promise.all(
        within(scope).map(async (each) => ({ each, ...(await list(each, signal)) })),
      );
      // A list of one item only asks for the version, and what it finds is not handed on.
      if (limit > 1) for (const { each, resourceVersion } of pages) each.position = resourceVersion;
      const [oldest = '1'] = pages.map(({ resourceVersion }) => resourceVersion).sort(compareRv);
      return { items: pages.flatMap(({ items }) => items), resourceVersion: oldest };
    },
    watch: async (scope, version, signal) =>
      scope.resource === 'pods'
        ? watchPods(await whole.watch(pods, version, signal))
        : watchAll(scope, signal),
    deletePod: refuse,
    patchPod: refuse,
    createEvent: refuse,
    reviewToken: refuse,
    reviewAccess: refuse,
  };
  scopes.forEach(select);
  return { cluster, listing };
}
