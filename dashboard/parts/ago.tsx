import { formatDuration, SECOND } from '../../shared/lib/time.ts';
import { api } from '../api.ts';
import { localTime } from './text.ts';

/** By the cluster's clock. The browser's may be wrong, so it measures only the time since the last answer. */
export function now(): number {
  const { data, receivedAt = 0 } = api.status();
  return data ? Date.parse(data.now) + Date.now() - receivedAt : Date.now();
}

export function Ago({ at }: { at: string }) {
  const age = now() - Date.parse(at);
  const span = formatDuration(Math.abs(age));
  return (
    <time dateTime={at} title={localTime(at)}>
      {Math.abs(age) < SECOND ? 'just now' : age > 0 ? `${span} ago` : `in ${span}`}
    </time>
  );
}
