import { oneLine } from '../../shared/lib/text.ts';
import { api, period } from '../api.ts';
import { type Filters, hrefWith } from '../route.ts';

/** Controls that each set one parameter of the URL. */

const PERIODS = ['15m', '1h', '6h', '24h', '7d', '30d'];

interface ChoiceProps {
  name: keyof Filters;
  label: string;
  /** An empty value stands for all. */
  values: readonly string[];
  chosen: string | undefined;
  words?: (value: string) => string | undefined;
}

export const Choice = ({ name, label, values, chosen = '', words }: ChoiceProps) => (
  <div class="field">
    <label for={name}>{label}</label>
    <select
      id={name}
      value={chosen}
      onChange={({ currentTarget }) => location.assign(hrefWith({ [name]: currentTarget.value }))}
    >
      {/* The chosen value is on offer even before the list that holds it has arrived. */}
      {[...new Set([...values, chosen])].map((value) => (
        <option key={value} value={value}>
          {words?.(value) ?? (oneLine(value) || 'all')}
        </option>
      ))}
    </select>
  </div>
);

export const PoolAndPeriod = ({ pool, since }: Filters) => (
  <>
    <Choice
      name="pool"
      label="Pool"
      values={['', ...(api.pools().data?.pools.map(({ name }) => name) ?? [])]}
      chosen={pool}
    />
    <Choice name="since" label="Last" values={PERIODS.map(period)} chosen={period(since)} />
  </>
);

/** The filters that a link has set, each of which can be taken off. */
export const Chips = ({ of }: { of: Filters }) => (
  <>
    {Object.entries(of).map(
      ([name, words]) =>
        words && (
          <a
            key={name}
            class="chip"
            href={hrefWith({ [name]: '' })}
            aria-label={`Remove the filter: ${oneLine(words)}`}
          >
            {oneLine(words)} ✕
          </a>
        ),
    )}
  </>
);
