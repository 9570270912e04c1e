import { isObject, object, tryParseJson } from '../shared/lib/json.ts';
import { formatDuration, SECOND } from '../shared/lib/time.ts';
import { token } from './preferences.ts';

const DEADLINE = 15 * SECOND;

export interface Failure {
  /** 0 when there was no answer. */
  status: number;
  detail: string;
}

export type Answer = { text: string; data: unknown } | { failure: Failure };

/** Never throws. The URL is relative, so that the dashboard works behind a path prefix. */
export async function request(path: string): Promise<Answer> {
  const signal = AbortSignal.timeout(DEADLINE);
  try {
    const response = await fetch(`v1/${path}`, {
      headers: token.get() ? { authorization: `Bearer ${token.get()}` } : {},
      cache: 'no-store',
      signal,
    });
    const text = await response.text();
    const data = tryParseJson(text);
    if (response.ok && isObject(data)) return { text, data };
    // A proxy's error page is no Problem.
    const { detail = `The answer (HTTP ${response.status}) was not podvigil's.` } = object(data);
    return { failure: { status: response.status, detail: String(detail) } };
  } catch {
    const detail = signal.aborted
      ? `The service did not answer within ${formatDuration(DEADLINE)}.`
      : 'The service cannot be reached.';
    return { failure: { status: 0, detail } };
  }
}

/** The service understood and said no, which is an answer and not an outage. */
export const isRefusal = ({ status }: Failure): boolean => [400, 401, 403, 404].includes(status);
