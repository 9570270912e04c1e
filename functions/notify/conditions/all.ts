import type { ConditionKind } from '../../../shared/domain/records/message.ts';
import { ci } from './ci.ts';
import type { AlertCondition } from './condition.ts';
import { self } from './self.ts';
import { shortage } from './shortage.ts';
import { suspect } from './suspect.ts';
import { undelivered } from './undelivered.ts';

export const CONDITIONS: Record<ConditionKind, AlertCondition> = { self, shortage, suspect, undelivered, ci };
