import { CAUSE_KINDS } from '../../shared/contract.ts';
import { api, period, podQuestion } from '../api.ts';
import { CauseBadge, STATES_IN_ORDER } from '../parts/badges.tsx';
import { Chips, Choice, PoolAndPeriod } from '../parts/filters.tsx';
import { Heading, Panel, Row } from '../parts/layout.tsx';
import { hasAny, Listed } from '../parts/loaded.tsx';
import { fullName, PodRow } from '../parts/pod-row.tsx';
import { sentence } from '../parts/text.ts';
import { type Filters, href, hrefWith, pathOf } from '../route.ts';
import { JobTag } from './job.tsx';

export const narrowsPods = ({ name, state, cause, node, trouble, free }: Filters): boolean =>
  Boolean(name ?? state ?? cause ?? node ?? trouble ?? free);

/** A Job that is suspended or queued has no pod to be found by. */
function MatchingJobs({ search }: { search: string }) {
  const jobs = api.jobs(search);
  return hasAny(jobs) ? (
    <Panel title="Matching Jobs" aside="in any pool">
      <Listed feed={jobs}>
        {(job) => (
          <Row
            key={job.uid}
            lead={
              <>
                <a href={href(`jobs/${pathOf(job)}`)}>{fullName(job)}</a>
                <JobTag state={job.state} />
                <CauseBadge kind={job.cause?.kind} />
              </>
            }
          >
            <p>{sentence(job.summary)}</p>
          </Row>
        )}
      </Listed>
    </Panel>
  ) : null;
}

/** The pods that the filters let through, in one list for all pools. */
export function PodsPage({ filters }: { filters: Filters }) {
  const { pool, node, trouble, free } = filters;
  const { state, since, search, job } = podQuestion(filters);
  const looksBack = !job && state?.includes('gone');
  const longest = period('30d');
  return (
    <>
      <Heading title="Pods">
        <Chips of={{ node: node && `on ${node}`, trouble: trouble && 'in trouble', free: free && 'free' }} />
        <Choice
          name="state"
          label="State"
          values={['', ...STATES_IN_ORDER]}
          chosen={filters.state}
          words={(value) => (value.includes(',') ? 'several' : undefined)}
        />
        <Choice name="cause" label="Cause" values={['', ...CAUSE_KINDS]} chosen={filters.cause} />
        <PoolAndPeriod pool={pool} since={since} />
      </Heading>
      {search && <MatchingJobs search={search} />}
      <Panel title="Matching pods" aside={looksBack && `with those gone in the last ${since}`}>
        <Listed
          feed={api.pods(filters)}
          none={
            <>
              No pod matches.{' '}
              {looksBack && since !== longest && (
                <a href={hrefWith({ since: longest })}>Look back over {longest}</a>
              )}
            </>
          }
        >
          {(pod) => <PodRow key={pod.uid} pod={pod} />}
        </Listed>
      </Panel>
    </>
  );
}
