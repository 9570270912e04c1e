import type { ConditionKind } from '../../../shared/domain/alerts/alert.ts';
import { ci } from './ci.ts';
import type { Condition } from './condition.ts';
import { self } from './self.ts';
import { shortage } from './shortage.ts';
import { suspect } from './suspect.ts';
import { undelivered } from './undelivered.ts';

export const CONDITIONS: Record<ConditionKind, Condition> = { self, shortage, suspect, undelivered, ci };
