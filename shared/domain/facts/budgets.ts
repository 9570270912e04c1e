import type { Json } from '../../lib/json.ts';
import { object, objects, strings } from '../../lib/json.ts';
import type { Requirement, Selector } from '../labels/selector.ts';
import { matches } from '../labels/selector.ts';
import { BUSY_LABEL } from './marks.ts';
import { whole } from './project-common.ts';
import { podRefOf, projectLabels } from './project-pod.ts';

export interface Budget {
  namespace: string;
  name: string;
  selector: Selector;
  /** It lets no pod be evicted just now. */
  isSpent: boolean;
}

export const BUSY = { [BUSY_LABEL]: 'true' };
const OPERATORS: Record<string, Requirement['operator']> = {
  In: 'in',
  NotIn: 'notin',
  Exists: 'exists',
  DoesNotExist: 'absent',
};

const selectorOf = ({ matchLabels, matchExpressions }: Json): Selector => [
  ...Object.entries(projectLabels(matchLabels)).map(
    ([key, value]): Requirement => ({ key, operator: 'in', values: [value] }),
  ),
  ...objects(matchExpressions).map(({ key, operator, values }) => ({
    key: String(key),
    operator: OPERATORS[String(operator)] ?? 'in',
    values: strings(values),
  })),
];

/** An empty selector takes every pod, and an absent one takes none. */
export function projectBudget(raw: Json): Budget[] {
  const { selector } = object(raw.spec);
  const { namespace, name } = podRefOf(raw);
  const isSpent = !whole(object(raw.status).disruptionsAllowed);
  return selector ? [{ namespace, name, selector: selectorOf(object(selector)), isSpent }] : [];
}

export const isForBusy = ({ selector }: Budget) => {
  const onLabel = selector.filter(({ key }) => key === BUSY_LABEL);
  return matches(onLabel, BUSY) && !matches(onLabel, {});
};
