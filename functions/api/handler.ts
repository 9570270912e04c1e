import type { Assets } from 'podvigil:dashboard';
import middy from '@middy/core';
import httpRouter from '@middy/http-router';
import type { APIGatewayProxyEventV2, APIGatewayProxyStructuredResultV2 as Reply } from 'aws-lambda';
import { lazy } from '../../shared/lib/concurrency.ts';
import { ContentionError, DiskFullError, UnavailableError } from '../../shared/lib/errors.ts';
import type { Invocation } from '../../shared/ports/invocation.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { withNewestConfig } from '../../shared/services/deps.ts';
import type { WithoutToken } from './access/authenticate.ts';
import { authenticator } from './access/authenticate.ts';
import type { Need } from './access/authorize.ts';
import { forbidden } from './access/authorize.ts';
import type { Caller } from './access/caller.ts';
import { ApiError, problemReply } from './http/problem.ts';
import { inputOf } from './http/request.ts';
import { jobRoutes } from './jobs/routes.ts';
import { leaseRoutes } from './leases/routes.ts';
import { lineRoutes } from './line/routes.ts';
import { alertRoutes } from './operations/alert-routes.ts';
import { brakeRoutes } from './operations/brake-routes.ts';
import { incidentRoutes } from './operations/incident-routes.ts';
import { planRoutes } from './operations/plan-routes.ts';
import { assetReply, metricsReply } from './operations/static.ts';
import { statusRoutes } from './operations/status-routes.ts';
import { pickRoutes } from './picks/routes.ts';
import { historyRoutes } from './pods/history-routes.ts';
import { poolRoutes } from './pods/pool-routes.ts';
import { rerunRoutes } from './pods/rerun-routes.ts';
import { podRoutes } from './pods/routes.ts';
import type { Api } from './pools/caches.ts';
import { poolCaches } from './pools/caches.ts';
import { drainRoutes } from './report/drain-routes.ts';
import { nodeRoutes } from './report/node-routes.ts';
import { refusalRoutes } from './report/refusal-routes.ts';
import { reportRoutes } from './report/routes.ts';
import { sizingRoutes } from './report/sizing-routes.ts';
import { jsonReply, type Route } from './routing/route.ts';
import { withWaiting } from './waiting/with-waiting.ts';
import { waitRoutes } from './waits/routes.ts';

/** api: picks, waits, leases, verdicts, the brakes and the dashboard, behind API Gateway or `podvigil serve`. */

export interface ApiOptions {
  withoutToken: WithoutToken;
  assets(): Promise<Assets>;
}

export type ApiHandler = (event: APIGatewayProxyEventV2, context: Invocation) => Promise<Reply>;

const ROUTES = [
  ...poolRoutes,
  ...pickRoutes,
  ...podRoutes,
  ...waitRoutes,
  ...jobRoutes,
  ...leaseRoutes,
  ...lineRoutes,
  ...historyRoutes,
  ...rerunRoutes,
  ...reportRoutes,
  ...sizingRoutes,
  ...nodeRoutes,
  ...drainRoutes,
  ...refusalRoutes,
  ...planRoutes,
  ...incidentRoutes,
  ...alertRoutes,
  ...statusRoutes,
  ...brakeRoutes,
];

export function createHandler(deps: Deps, { withoutToken, assets }: ApiOptions): ApiHandler {
  const api: Api = {
    ...deps,

    poolCaches: poolCaches(deps),
    namespacesInUse: deps.store.namespaces.cacheAll(),
  };
  const authenticate = authenticator(deps, withoutToken);
  const description = lazy(async () => jsonReply((await import('./routing/openapi.ts')).openApi(ROUTES)));

  const guarded = (
    method: Route['method'],
    path: string,
    needs: Need,
    respond: (event: APIGatewayProxyEventV2, caller: Caller, context: Invocation) => Promise<Reply>,
  ) => ({
    method,
    path,
    handler: async (event: APIGatewayProxyEventV2, context: Invocation) =>
      respond(event, await authenticate(event.headers, needs !== 'anyone'), context),
  });
  const page = async ({ requestContext }: APIGatewayProxyEventV2) =>
    assetReply(await assets(), requestContext.http.path);
  const routes = [
    ...ROUTES.map((route) =>
      guarded(route.method, route.path, route.needs, (event, caller, context) =>
        withWaiting(api, event, context, (waiting) =>
          route.run({
            api: withNewestConfig(api),
            input: inputOf(event),
            params: event.pathParameters ?? {},
            caller,
            waiting,
          }),
        ),
      ),
    ),
    guarded('GET', '/', 'anyone', page),
    guarded('GET', '/assets/{file}', 'anyone', page),
    guarded('GET', '/openapi.json', 'anyone', description),
    guarded('GET', '/metrics', 'read', async (_, caller) => {
      if (!(await caller.may('read'))) throw forbidden(caller, 'read', 'across the cluster');
      return metricsReply(withNewestConfig(api));
    }),
  ];
  const notFoundResponse = () => {
    throw new ApiError('route-not-found', 'There is no such route; /openapi.json lists them.');
  };

  const handler = middy<APIGatewayProxyEventV2, Reply, Error, Invocation>()
    .onError((request) => {
      request.response = problemReply(toApiError(deps, request.error));
    })
    .handler(httpRouter({ routes, notFoundResponse }));
  return handler as ApiHandler;
}

function toApiError({ log }: Deps, error: unknown): ApiError {
  if (error instanceof ApiError) return error;
  if (error instanceof DiskFullError) return new ApiError('busy', `Nothing can be stored: ${error.message}.`);
  if (error instanceof UnavailableError) return new ApiError('busy', 'The database is away; try again.');
  log.error('a request failed', {}, error);
  const isTransient =
    error instanceof ContentionError ||
    (error instanceof Error && /Throttl|Throughput|Timeout/.test(error.name));
  return isTransient
    ? new ApiError('busy', 'The table is busy; try again.')
    : new ApiError('internal', "The request failed; the service's log says why.");
}
