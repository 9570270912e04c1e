import type { IncomingMessage } from 'node:http';
import { LRUCache } from 'lru-cache';
import { hasKubeStatus, KubeError } from '../../lib/errors.ts';
import { type Json, object, objects, string } from '../../lib/json.ts';
import { linesIn } from '../../lib/streams.ts';
import { MINUTE, SECOND } from '../../lib/time.ts';
import type { Cluster, Scope, WatchEvent } from '../../ports/cluster.ts';
import type { ClusterClock } from './cluster-clock.ts';
import { discovery } from './discovery.ts';
import type { Connect, KubeRequest } from './http.ts';
import { brokenOff, open, parseObject, readBody } from './http.ts';
import { readLogEnd } from './pod-log.ts';
import { reviews } from './reviews.ts';

/** A dead connection raises nothing. So the server is asked to end each watch, and one that outlives that has stalled. */
const WATCH_SECONDS = 30;
const STALLED_AFTER = 5 * SECOND;
const QUICK = 3 * SECOND;
const MAX_LINE_LENGTH = 16 * 1024 * 1024;
const REMEMBERED_CHARACTERS = 4_000_000;

const pathOf = ({ resource, namespace }: Scope, api = '/api/v1') =>
  `${api}${namespace ? `/namespaces/${encodeURIComponent(namespace)}` : ''}/${resource}`;
const podPath = (namespace: string, name: string) =>
  `${pathOf({ resource: 'pods', namespace })}/${encodeURIComponent(name)}`;

export interface ApiServerOptions {
  watchSeconds?: number;
  /** It is set by every answer. */
  time?: ClusterClock;
}

export function apiServer(
  connect: Connect,
  { watchSeconds = WATCH_SECONDS, time }: ApiServerOptions = {},
): Cluster {
  const text = async (call: KubeRequest) =>
    readBody(await (time ? time.timing(() => open(connect, call)) : open(connect, call)));
  const json = async (call: KubeRequest) => parseObject(await text(call));
  /** A pod that is picked has seldom changed since the last time, and the same answer then gives the same object. */
  const answers = new LRUCache<string, { text: string; parsed: Json }>({ maxSize: REMEMBERED_CHARACTERS });
  const read = async (path: string) => {
    const answer = await text({ path, timeoutMs: QUICK });
    const last = answers.get(path);
    if (last?.text === answer) return last.parsed;
    const parsed = parseObject(answer);
    answers.set(path, { text: answer, parsed }, { size: answer.length });
    return parsed;
  };
  const find = (path: string): Promise<Json | undefined> =>
    read(path).catch((error) => (hasKubeStatus(error, 404) ? undefined : Promise.reject(error)));

  const apiOf = discovery(() => json({ path: '/apis' }));
  const listPath = async (scope: Scope) => pathOf(scope, await apiOf(scope.resource));

  return {
    async ping() {
      await text({ path: '/version', timeoutMs: QUICK });
    },
    async list(scope, limit, next, signal) {
      const query = {
        limit,
        continue: next,
        resourceVersion: scope.fromCache && !next ? '0' : undefined,
        fieldSelector: scope.fieldSelector,
        labelSelector: scope.labelSelector,
      };
      const { items, metadata } = await json({
        path: await listPath(scope),
        query,
        timeoutMs: limit === 1 ? undefined : MINUTE,
        signal,
      });
      const resourceVersion = string(object(metadata).resourceVersion);
      // Anything but a real list must not be read as "every pod has gone".
      if (!resourceVersion) throw new KubeError("the API server's answer is not a list");
      return { items: objects(items), resourceVersion, next: string(object(metadata).continue) };
    },
    async watch(scope, resourceVersion, signal) {
      const query = {
        watch: true,
        resourceVersion,
        allowWatchBookmarks: true,
        timeoutSeconds: watchSeconds,
        fieldSelector: scope.fieldSelector,
        labelSelector: scope.labelSelector,
      };
      return eventsIn(
        await open(connect, {
          path: await listPath(scope),
          query,
          timeoutMs: watchSeconds * SECOND + STALLED_AFTER,
          signal,
        }),
      );
    },
    getPod: (namespace, name) => find(podPath(namespace, name)),
    getNode: (name) => find(`/api/v1/nodes/${encodeURIComponent(name)}`),
    getJob: async (namespace, name) =>
      find(`${await listPath({ resource: 'jobs', namespace })}/${encodeURIComponent(name)}`),
    async deletePod({ namespace, name, uid }, resourceVersion, force) {
      const body = { preconditions: { uid, resourceVersion }, gracePeriodSeconds: force ? 0 : undefined };
      await text({ method: 'DELETE', path: podPath(namespace, name), body });
    },
    async patchPod({ namespace, name, uid }, resourceVersion, patch) {
      await text({
        method: 'PATCH',
        path: podPath(namespace, name),
        body: { metadata: { uid, resourceVersion, ...patch } },
        timeoutMs: QUICK,
      });
    },
    readLog: ({ namespace, name }, { container, previous, lines }) =>
      readLogEnd(
        (tailLines) =>
          open(connect, {
            path: `${podPath(namespace, name)}/log`,
            query: { container, previous, tailLines },
            timeoutMs: QUICK,
          }),
        lines,
      ),
    ...reviews((path, spec) => json({ method: 'POST', path, body: { spec }, timeoutMs: QUICK })),
    async createEvent(namespace, body) {
      await text({ method: 'POST', path: pathOf({ resource: 'events', namespace }), body, timeoutMs: QUICK });
    },
  };
}

async function* eventsIn(response: IncomingMessage): AsyncGenerator<WatchEvent[]> {
  try {
    for await (const lines of linesIn(response.setEncoding('utf8'), MAX_LINE_LENGTH)) {
      if (lines[0]?.cutBy === 'limit') throw new KubeError('a watch event is larger than 16 MB');
      yield lines
        .filter(({ line, cutBy }) => !cutBy && line.trim())
        .map(({ line }) => {
          const event = parseObject(line);
          return { type: string(event.type) ?? '', object: object(event.object) };
        });
    }
  } catch (error) {
    throw brokenOff(error);
  }
}
