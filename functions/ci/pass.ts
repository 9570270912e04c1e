import type { CiJob, PipelineRecord, RerunRecord } from '../../shared/domain/ci/types.ts';
import type { JudgedPodRecord } from '../../shared/domain/records/pod.ts';
import type { CiSystem } from '../../shared/domain/settings/types.ts';
import { SECOND } from '../../shared/lib/time.ts';
import { spendBudget } from '../../shared/services/budget.ts';
import type { Deps } from '../../shared/services/deps.ts';
import type { CiClient } from './systems/client.ts';
import { ANSWER_WITHIN } from './systems/send.ts';

/** One run of a pipeline's task, which holds the pipeline until `claimedUntil`. */
export interface Pass {
  deps: Deps;
  id: string;
  pipeline: PipelineRecord;
  system: CiSystem;
  client: CiClient;
  claimedUntil: number;
}

export interface Member {
  entry: RerunRecord;
  job: CiJob;
  pod: JudgedPodRecord;
}

/** GitHub allows 80. GitLab limits notes to 300 by default, and to 60 on its own service. */
const WRITES_PER_MINUTE = { github: 70, gitlab: 55 };

/** A write must have ended before another run may claim the pipeline. */
export const hasTimeToWrite = ({ deps, claimedUntil }: Pass): boolean =>
  deps.clock.now() + ANSWER_WITHIN + 10 * SECOND < claimedUntil;

/** Returns when to try again, if the write has to wait its turn. */
export const reserveWrite = ({ deps, system }: Pass, subject: string): Promise<number | undefined> =>
  spendBudget(deps, `ci-writes-${system.name}`, subject, WRITES_PER_MINUTE[system.type]);
