import { REPORT_KEYS, type Report, type ReportSum } from '../../shared/contract.ts';
import { formatDuration, SECOND } from '../../shared/lib/time.ts';
import { api } from '../api.ts';
import { MEASURES, ReportBars, ReportTable } from '../panels/report-table.tsx';
import { now } from '../parts/ago.tsx';
import { Count, Figure, Figures } from '../parts/figures.tsx';
import { Chips, Choice, PoolAndPeriod } from '../parts/filters.tsx';
import { Columns, Empty, Heading, Note, Panel } from '../parts/layout.tsx';
import { Loaded } from '../parts/loaded.tsx';
import { hours, localTime, number, share, sum } from '../parts/text.ts';
import { type Bar, TimeChart } from '../parts/time-chart.tsx';
import { type Filters, href } from '../route.ts';

/** The platform's own figure: the share of jobs that it lost, and what is behind that. */

const measureNamed = (name: string) => Object.entries(MEASURES).find(([each]) => each === name)?.[1];

function Headlines({ report: { rows }, filters }: { report: Report; filters: Filters }) {
  const total = (measure: keyof ReportSum) => sum(rows.map((row) => row[measure]));
  const died = (value: number, which: Filters) => (
    <Count value={value} href={href('deaths', { ...filters, ...which })} />
  );
  const lost = total('retryable');
  return (
    <Figures>
      <Figure label="Jobs lost to the platform" value={share(lost / (total('finished') || 1))}>
        {died(lost, { retryable: 'true' })} of {number(total('finished'))} that finished
      </Figure>
      <Figure label="Came back by themselves" value={died(total('reruns'), { rerun: 'true' })}>
        podvigil ran them again
      </Figure>
      <Figure
        label="Jobs that failed on their own"
        value={died(total('deaths') - lost, { retryable: 'false' })}
      />
      <Figure label="Pod hours lost to the platform" value={hours(total('platformHours'))}>
        at most, of {hours(total('podHours'))} in all deaths
      </Figure>
    </Figures>
  );
}

function ShareOverTime({ report: { since, overTime } }: { report: Report }) {
  if (!overTime) return null;
  const stepMs = overTime.stepSeconds * SECOND;
  const steps = new Map(overTime.steps.map((step) => [Date.parse(step.at), step]));
  const bars: Bar[] = [];
  for (let at = Math.floor(Date.parse(since) / stepMs) * stepMs; at <= now(); at += stepMs) {
    const step = steps.get(at);
    const words = `${step?.retryable} of ${step?.finished} lost, ${step?.reruns} run again`;
    bars.push({ at, parts: step ? [{ value: MEASURES.share.of(step), words }] : [] });
  }
  return (
    <Panel title="Share of jobs lost to the platform" aside={`${formatDuration(stepMs)} a bar`}>
      <TimeChart
        bars={bars}
        unit={0.0001}
        most={1}
        format={share}
        description="The share of jobs lost to the platform, over time"
      />
    </Panel>
  );
}

const Behind = ({ by, filters }: { by: string; filters: Filters }) => (
  <Panel title={`The ${by}s behind it`} aside="jobs lost to the platform">
    <Loaded feed={api.report({ ...filters, by })}>
      {({ rows }) => <ReportBars rows={rows} by={by} filters={filters} measure={MEASURES.lost} />}
    </Loaded>
  </Panel>
);

export function ReportPage({
  filters: { pool, team, since = '7d', by = 'team', sort = 'lost' },
}: {
  filters: Filters;
}) {
  const filters = { pool, team, since };
  const shown = { by, filters, measure: measureNamed(sort) ?? MEASURES.lost };
  return (
    <>
      <Heading title="Report">
        <Chips of={{ team: team && `team ${team}` }} />
        <PoolAndPeriod {...filters} />
      </Heading>
      <Loaded feed={api.report({ ...filters, by })}>
        {(report) =>
          report.rows.length === 0 ? (
            <Empty title={`No job has ended since ${localTime(report.since)}`} />
          ) : (
            <>
              <Headlines report={report} filters={filters} />
              {report.rows.some(({ retryable }) => retryable > 0) && (
                <>
                  <ShareOverTime report={report} />
                  {/* A team's nodes are not among the stored totals, and would be slow to add up. */}
                  <Columns
                    left={<Behind by="cause" filters={filters} />}
                    right={<Behind by={team ? 'project' : 'node'} filters={filters} />}
                  />
                </>
              )}
            </>
          )
        }
      </Loaded>
      <Panel
        title="All figures"
        aside={
          <div class="filters">
            <Choice name="by" label="By" values={REPORT_KEYS} chosen={by} />
            <Choice
              name="sort"
              label="Measure"
              values={Object.keys(MEASURES)}
              chosen={sort}
              words={(name) => measureNamed(name)?.heading}
            />
          </div>
        }
      >
        <Loaded feed={api.report({ ...filters, by })}>
          {({ rows }) => (
            <>
              <ReportBars rows={rows} {...shown} />
              <ReportTable rows={rows} {...shown} />
            </>
          )}
        </Loaded>
        <Note>
          A death is the platform's when the same work may well succeed on another pod. Hours are an upper
          bound, since podvigil cannot see checkpoints.
        </Note>
      </Panel>
    </>
  );
}
