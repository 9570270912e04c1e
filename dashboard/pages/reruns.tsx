import type { RerunAnswer } from '../../shared/contract.ts';
import { api, period } from '../api.ts';
import { Tag } from '../parts/badges.tsx';
import { PoolAndPeriod } from '../parts/filters.tsx';
import { Heading, Panel } from '../parts/layout.tsx';
import { Listed } from '../parts/loaded.tsx';
import { OutsideLink, PodRow } from '../parts/pod-row.tsx';
import { sentence } from '../parts/text.ts';
import type { Filters } from '../route.ts';

const DECISIONS = {
  rerun: <Tag tone="good">run again</Tag>,
  waiting: <Tag tone="warn">not decided yet</Tag>,
  'would-rerun': <Tag>dry run</Tag>,
  skipped: <Tag>skipped</Tag>,
};

export const RerunWords = ({ rerun: { reason, url } }: { rerun: RerunAnswer }) => (
  <>
    {sentence(reason)} <OutsideLink to={url}>The new attempt, on </OutsideLink>
  </>
);

export const RerunsPage = ({ filters }: { filters: Filters }) => (
  <>
    <Heading title="Re-runs">
      <PoolAndPeriod {...filters} />
    </Heading>
    <Panel title="CI jobs whose pod died" aside="newest first">
      <Listed
        feed={api.reruns(filters)}
        none={`No CI system has been asked about a death in the last ${period(filters.since)}.`}
      >
        {({ pod, ...rerun }) => (
          <PodRow key={pod.uid} pod={pod} tags={DECISIONS[rerun.decision]}>
            <RerunWords rerun={rerun} />
          </PodRow>
        )}
      </Listed>
    </Panel>
  </>
);
