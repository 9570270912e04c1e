import type { Json } from '../../../lib/json.ts';
import { object, objects } from '../../../lib/json.ts';
import { compareText } from '../../../lib/text.ts';
import { projectCondition } from '../../facts/project-common.ts';
import type { Patterns } from '../../secrets/mask.ts';
import type { Pool } from '../../settings/types.ts';
import type { OwnerSnapshot } from '../../snapshots/owners.ts';

/** A kind of owner that is watched. Each needs a right, and all but Jobs a CRD; podvigil does without either. */
export interface OwnerKind {
  group: string;
  resource: string;
  /** Undefined while the object has nothing to say. */
  project(raw: Json, patterns: Patterns, pools: readonly Pool[]): Omit<OwnerSnapshot, 'name'> | undefined;
  /** The owners that the object speaks of, if that is not just itself. */
  about?(raw: Json): { kind?: unknown; name?: unknown; uid?: unknown }[];
}

export const conditionsOf = (raw: Json, types: RegExp, patterns: Patterns) =>
  objects(object(raw.status).conditions)
    .map((each) => projectCondition(each, patterns))
    .filter(({ type }) => types.test(type))
    .sort((a, b) => compareText(a.type, b.type));
