import { messageOf } from '../../../../shared/lib/errors.ts';
import { SECOND } from '../../../../shared/lib/time.ts';
import { type Diagnosis, fail, ok, skip } from '../check.ts';
import type { Stack } from './stack.ts';

/**
 * A yes from `/readyz` has passed through the watcher, a queue, classify, the table and api. It is asked without
 * the client, which would send along a token that may be another service's.
 */
export async function checkWatcher({ name, outputs: { HttpApiUrl: url } }: Stack): Promise<Diagnosis> {
  if (!url) return skip('needs the output HttpApiUrl');
  const logOf = (fn: string) => `aws logs tail /aws/lambda/${name}-${fn} --since 10m`;
  const unanswered = (why: string) =>
    fail(
      `${url} does not say: ${why}`,
      `A VPC that has an execute-api endpoint with private DNS cannot reach it by that name. Otherwise:\n${logOf('api')}`,
    );
  try {
    const { status, headers, body } = await fetch(`${url}/readyz`, {
      signal: AbortSignal.timeout(15 * SECOND),
    });
    await body?.cancel();
    if (status === 200) return ok(`${url} is caught up with the cluster`);
    // The gateway's own 503 is plain JSON.
    if (status !== 503 || !headers.get('content-type')?.includes('problem+json'))
      return unanswered(`it answered ${status}`);
    return fail(
      'the table is not caught up with the cluster',
      `Mend any fault above, run kubectl apply -f infra/aws/rbac.yaml, and allow two minutes. The log says what is refused:\n${logOf('watcher')}`,
    );
  } catch (error) {
    return unanswered(messageOf((error instanceof Error && error.cause) || error));
  }
}
