import type { Json } from '../../lib/json.ts';
import { object, string, strings } from '../../lib/json.ts';
import type { Cluster } from '../../ports/cluster.ts';

/** Asks the API server who a caller is, and what it may do. */
export const reviews = (
  post: (path: string, spec: Json) => Promise<Json>,
): Pick<Cluster, 'reviewToken' | 'reviewAccess'> => ({
  async reviewToken(token, audience) {
    const status = object(
      (await post('/apis/authentication.k8s.io/v1/tokenreviews', { token, audiences: [audience] })).status,
    );
    const { username, uid, groups, extra } = object(status.user);
    // An authenticator that knows no audiences says yes to a token that is meant for the API server itself.
    const isOurs = status.authenticated === true && strings(status.audiences).includes(audience);
    return isOurs && typeof username === 'string'
      ? { username, uid: string(uid), groups: strings(groups), extra: object(extra) }
      : undefined;
  },
  async reviewAccess({ username, ...user }, resourceAttributes) {
    const spec = { user: username, ...user, resourceAttributes };
    return (
      object((await post('/apis/authorization.k8s.io/v1/subjectaccessreviews', spec)).status).allowed === true
    );
  },
});
