import { UsageError } from '../../lib/errors.ts';

/** Kubernetes label selectors, in the syntax of `kubectl -l`. */

export interface Requirement {
  key: string;
  operator: 'in' | 'notin' | 'exists' | 'absent' | '>' | '<';
  values: string[];
}

export type Selector = Requirement[];

const NAME = '[A-Za-z0-9](?:[-\\w.]{0,61}[A-Za-z0-9])?';
const KEY = `((?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?${NAME})`;
const PRESENCE = new RegExp(`^(!?)\\s*${KEY}$`);
const COMPARISON = new RegExp(`^${KEY}\\s*(==|!=|=|>|<)\\s*(${NAME})?$`);
const SET = new RegExp(`^${KEY}\\s+(in|notin)\\s*\\(([^()]*)\\)$`);
const VALUE = new RegExp(`^(?:${NAME})?$`);
const MAX_SELECTOR_LENGTH = 2048;

export function parseSelector(text: string): Selector {
  if (text.length > MAX_SELECTOR_LENGTH)
    throw new UsageError(`a selector may have ${MAX_SELECTOR_LENGTH} characters at most`);
  if (text.trim() === '') return [];
  return text.split(/,(?![^()]*\))/).map((term) => {
    const requirement = parseTerm(term.trim());
    if (requirement) return requirement;
    throw new UsageError(
      `cannot read ${JSON.stringify(term.trim())} as a label selector; write key=value, key!=value, key in (a,b), key notin (a,b), key or !key`,
    );
  });
}

function parseTerm(term: string): Requirement | undefined {
  const [, not, present] = PRESENCE.exec(term) ?? [];
  if (present) return { key: present, operator: not ? 'absent' : 'exists', values: [] };

  const [, compared, sign, value = ''] = COMPARISON.exec(term) ?? [];
  if (compared && (sign === '>' || sign === '<'))
    return /^\d+$/.test(value) ? { key: compared, operator: sign, values: [value] } : undefined;
  if (compared) return { key: compared, operator: sign === '!=' ? 'notin' : 'in', values: [value] };

  const [, key, word, list = ''] = SET.exec(term) ?? [];
  const values = list.split(',').map((item) => item.trim());
  if (!key || !values.every((item) => VALUE.test(item))) return undefined;
  return { key, operator: word === 'in' ? 'in' : 'notin', values };
}

export function matches(selector: Selector, labels: Record<string, string>): boolean {
  for (const requirement of selector) {
    const value = labels[requirement.key];
    // What is inherited, such as "constructor", is not text.
    if (!meets(requirement, typeof value === 'string' ? value : undefined)) return false;
  }
  return true;
}

function meets({ operator, values }: Requirement, value: string | undefined): boolean {
  if (value === undefined) return operator === 'absent' || operator === 'notin';
  switch (operator) {
    case 'in':
      return values.includes(value);
    case 'notin':
      return !values.includes(value);
    case '>':
      return /^\d+$/.test(value) && Number(value) > Number(values[0]);
    case '<':
      return /^\d+$/.test(value) && Number(value) < Number(values[0]);
    default:
      return operator === 'exists';
  }
}

/** True only where it is plain that no labels can match both: one names the values of a key, and the other refuses each. */
export const excludeEachOther = (a: Selector, b: Selector): boolean =>
  [...a, ...b].some(({ key, operator, values }, _, all) => {
    const onKey = all.filter((each) => each.key === key);
    return operator === 'in' && !values.some((value) => matches(onKey, { [key]: value }));
  });
