import { api } from '../api.ts';
import type { Content } from '../dom.ts';
import type { Address } from '../route.ts';
import { headline } from './headline.ts';
import { loaded } from './loaded.ts';
import { causeBadge, note, panel, rows, tag } from './parts.ts';
import { podRow, whoseWork } from './pod-row.ts';

const TONES = { queued: undefined, running: 'good', stuck: 'bad', succeeded: 'good', failed: 'bad' } as const;

export const jobPage = (address: Address, now: number): Content =>
  loaded(api.job(address), (job) => [
    headline(
      job,
      [tag(`Job ${job.state}`, TONES[job.state]), job.cause && causeBadge(job.cause.kind)],
      job.pods[0] && note(whoseWork(job.pods[0])),
      job.state === 'failed' &&
        note(
          job.retryable
            ? 'It may well succeed if it is submitted again.'
            : 'Submitting it again unchanged is unlikely to help.',
        ),
    ),
    panel(
      'Pods',
      job.pods.length > 1 && 'any at fault first, then the newest',
      job.pods.length > 0 ? rows(job.pods.map((pod) => podRow(pod, now))) : note('It has no pods.'),
    ),
  ]);
