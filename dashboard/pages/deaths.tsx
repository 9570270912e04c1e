import { CAUSE_KINDS } from '../../shared/contract.ts';
import { DeathList, DeathsChart } from '../panels/deaths.tsx';
import { Chips, Choice, PoolAndPeriod } from '../parts/filters.tsx';
import { Heading, Panel } from '../parts/layout.tsx';
import type { Filters } from '../route.ts';

const FAULTS: Record<string, string> = { '': "anyone's", true: "the platform's", false: "the job's own" };

export function DeathsPage({ filters }: { filters: Filters }) {
  const { team, project, node, rerun, retryable, cause } = filters;
  return (
    <>
      <Heading title="Jobs that died">
        <Chips
          of={{
            team: team && `team ${team}`,
            project: project && `project ${project}`,
            node: node && `on ${node}`,
            rerun: rerun && 'run again',
          }}
        />
        <Choice
          name="retryable"
          label="Fault"
          values={Object.keys(FAULTS)}
          chosen={retryable}
          words={(value) => FAULTS[value]}
        />
        <Choice name="cause" label="Cause" values={['', ...CAUSE_KINDS]} chosen={cause} />
        <PoolAndPeriod {...filters} />
      </Heading>
      <Panel title="Deaths" aside="newest first">
        <DeathsChart filters={filters} />
        <DeathList filters={filters} />
      </Panel>
    </>
  );
}
