import type { QueueHandler } from '../../shared/ports/invocation.ts';
import { consumer } from '../../shared/services/consumer.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { ownerExplainer } from './explain-on-owner.ts';
import { saveLog } from './log-tail.ts';
import { mendMarks } from './marks.ts';
import { reap } from './reap.ts';

/** reap: all that podvigil does to the cluster. It saves a failed pod's log, explains it, deletes the dead, and marks the busy. */
export const createHandler = (deps: Deps): QueueHandler =>
  consumer(
    deps,
    'reap',
    { log: saveLog, reap, 'explain-on-owner': ownerExplainer(deps), marks: mendMarks },
    {},
  );
