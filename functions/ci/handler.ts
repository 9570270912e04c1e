import type { QueueHandler } from '../../shared/ports/invocation.ts';
import { consumer } from '../../shared/services/consumer.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { askCi } from './ask.ts';
import { followPipeline } from './pipeline.ts';

/** ci: all that podvigil does with GitLab and GitHub. It asks how a job ended, tells its owner, and runs it again. */
export const createHandler = (deps: Deps): QueueHandler =>
  consumer(deps, 'ci', { 'ask-ci': askCi, pipeline: followPipeline }, {});
