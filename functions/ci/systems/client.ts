import type { JobPlace } from '../../../shared/domain/ci/place.ts';
import type { CiJob, PipelineRef, PipelineState, Thread } from '../../../shared/domain/ci/types.ts';
import type { PodName } from '../../../shared/domain/snapshots/types.ts';

/** What podvigil asks of a CI system. Every method throws a `CiError`. */
export interface CiClient {
  /** The job that the system itself says ran on that runner. `not-yet` if it may still come to say so. */
  findJob(place: JobPlace, runner: PodName): Promise<CiJob | 'not-yet' | undefined>;
  /** Every attempt at every job. */
  listJobs(pipeline: PipelineRef): Promise<CiJob[]>;
  readPipeline(pipeline: PipelineRef): Promise<PipelineState>;
  /** One request, which cannot be taken back. Returns the new attempt's page. */
  rerun(pipeline: PipelineRef, jobs: [CiJob, ...CiJob[]]): Promise<string | undefined>;
  findThread(pipeline: PipelineRef): Promise<Thread>;
  /** The id of the oldest comment that holds the marker. */
  findComment(project: string, thread: Thread, marker: string): Promise<string | undefined>;
  /** Edits the comment of that id, or adds one. Returns its id. */
  writeComment(project: string, thread: Thread, id: string | undefined, body: string): Promise<string>;
  /** What the credentials lack, as far as the system tells. It changes nothing. */
  lacks(project: string | undefined): Promise<string[]>;
}
