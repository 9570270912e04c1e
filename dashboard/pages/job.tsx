import type { JobState } from '../../shared/contract.ts';
import { api } from '../api.ts';
import { CauseBadge, Tag } from '../parts/badges.tsx';
import { Facts, Note, Panel, Rows } from '../parts/layout.tsx';
import { Loaded } from '../parts/loaded.tsx';
import { fullName, PodRow } from '../parts/pod-row.tsx';
import { sentence } from '../parts/text.ts';
import type { Address } from '../route.ts';

const TONES = { queued: undefined, running: 'good', stuck: 'bad', succeeded: 'good', failed: 'bad' } as const;

export const JobTag = ({ state }: { state: JobState }) => <Tag tone={TONES[state]}>{state}</Tag>;

/** With a pod's UID, it is the Job that made that pod. */
export const JobPage = ({ address, pod }: { address: Address; pod: string | undefined }) => (
  <Loaded feed={api.job(address, pod)}>
    {({ state, cause, summary, hint, retryable, pods, truncated }) => (
      <>
        <section class="panel headline" data-tone={TONES[state]} aria-label="Verdict">
          <h1>Job {fullName(address)}</h1>
          <p class="lead">
            <JobTag state={state} />
            <CauseBadge kind={cause?.kind} />
          </p>
          <p class="summary">{sentence(summary)}</p>
          <Facts
            of={{
              'Submit it again?':
                state === 'failed' &&
                (retryable ? 'Yes, it may well succeed.' : 'Unchanged, that is unlikely to help.'),
              'What to do': hint && sentence(hint),
            }}
          />
        </section>
        <Panel title="Its pods" aside={pods.length > 1 && 'any at fault first, then the newest'}>
          <Rows>
            {pods.map((each) => (
              <PodRow key={each.uid} pod={each} />
            ))}
          </Rows>
          <Note>
            {pods.length === 0 ? 'It has no pods.' : truncated && 'It has more than one answer can carry.'}
          </Note>
        </Panel>
      </>
    )}
  </Loaded>
);
