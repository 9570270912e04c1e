import { NO_KEY, type ReportRow, type ReportSum } from '../../shared/contract.ts';
import { oneLine } from '../../shared/lib/text.ts';
import { Count } from '../parts/figures.tsx';
import { hours, number, percent, share } from '../parts/text.ts';
import { type Filters, href, hrefWith } from '../route.ts';

/** The report's rows, as a table and as bars. */

export interface Measure {
  heading: string;
  of(row: ReportSum): number;
  format(value: number): string;
  /** For a count of deaths, what narrows all deaths to those. */
  lists?: Filters;
}

export const MEASURES = {
  lost: {
    heading: 'Lost to the platform',
    of: (row) => row.retryable,
    format: number,
    lists: { retryable: 'true' },
  },
  share: { heading: 'Share lost', of: (row) => row.retryable / (row.finished || 1), format: share },
  reruns: { heading: 'Run again', of: (row) => row.reruns, format: number, lists: { rerun: 'true' } },
  deaths: { heading: 'All deaths', of: (row) => row.deaths, format: number, lists: {} },
  finished: { heading: 'Finished', of: (row) => row.finished, format: number },
  podHours: { heading: 'Pod hours', of: (row) => row.podHours, format: hours },
  platformHours: { heading: "Platform's hours", of: (row) => row.platformHours, format: hours },
  cpuHours: { heading: 'CPU hours', of: (row) => row.cpuHours, format: hours },
  gpuHours: { heading: 'GPU hours', of: (row) => row.gpuHours, format: hours },
} satisfies Record<string, Measure>;

interface RowsProps {
  rows: ReportRow[];
  by: string;
  /** What the whole report is narrowed to. */
  filters: Filters;
  measure: Measure;
}
type RowProps = Omit<RowsProps, 'rows'> & { row: ReportRow };

const MAX_BARS = 8;
/** Many small rows that were added up, and that no filter can name. */
const OTHERS = '(others)';

const sortedBy = (rows: ReportRow[], { of }: Measure) => rows.toSorted((a, b) => of(b) - of(a));

function Name({ row: { key }, by, filters }: RowProps) {
  const name = key === null ? `no ${by}` : oneLine(key);
  const opens = by === 'team' && key !== OTHERS;
  return opens ? (
    <a href={href('report', { ...filters, team: key ?? NO_KEY, by: 'cause' })}>{name}</a>
  ) : (
    <span>{name}</span>
  );
}

function Value({ row, by, filters, measure: { of, format, lists } }: RowProps) {
  if (!lists || row.key === OTHERS || of(row) === 0) return <span>{format(of(row))}</span>;
  return <Count value={of(row)} href={href('deaths', { ...filters, ...lists, [by]: row.key ?? NO_KEY })} />;
}

export function ReportBars({ rows, ...rest }: RowsProps) {
  const { of } = rest.measure;
  const top = sortedBy(rows, rest.measure).filter(of).slice(0, MAX_BARS);
  return (
    <ol class="bars">
      {top.map((row) => (
        <li key={row.key}>
          <Name row={row} {...rest} />
          <svg aria-hidden="true">
            <rect
              data-cause={rest.by === 'cause' ? row.key : undefined}
              width={percent(of(row) / of(top[0] ?? row))}
              height="100%"
              rx={3}
            />
          </svg>
          <Value row={row} {...rest} />
        </li>
      ))}
    </ol>
  );
}

export const ReportTable = ({ rows, ...rest }: RowsProps) => (
  <table>
    <thead>
      <tr>
        <th scope="col">{rest.by}</th>
        {Object.entries(MEASURES).map(([sort, each]) => (
          <th key={sort} scope="col" aria-sort={each === rest.measure ? 'descending' : undefined}>
            <a href={hrefWith({ sort })}>{each.heading}</a>
          </th>
        ))}
      </tr>
    </thead>
    <tbody>
      {sortedBy(rows, rest.measure).map((row) => (
        <tr key={row.key}>
          <th scope="row">
            <Name row={row} {...rest} />
          </th>
          {Object.values(MEASURES).map((each) => (
            <td key={each.heading} data-heading={each.heading}>
              <Value row={row} {...rest} measure={each} />
            </td>
          ))}
        </tr>
      ))}
    </tbody>
  </table>
);
