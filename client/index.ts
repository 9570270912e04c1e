/** podvigil/client: a typed client that needs nothing but fetch. Every call has a deadline. */

import type { Work } from './attempt.ts';
import { Client, type PodName, type PodWaitOptions } from './client.ts';
import type { ConnectionOptions } from './connection.ts';
import type { SelectOptions } from './polling.ts';
import type { WithPodOptions } from './with-pod.ts';

export type * from '../shared/contract.ts';
export type { Work } from './attempt.ts';
export {
  Client,
  type GroupWaitOptions,
  type JobWaitOptions,
  type PodName,
  type PodWaitOptions,
} from './client.ts';
export type { ConnectionOptions, Duration } from './connection.ts';
export {
  ClientError,
  DoomedError,
  LeaseBrokenError,
  ProblemError,
  UnreachableError,
  WaitTimeoutError,
} from './errors.ts';
export type { SelectOptions } from './polling.ts';
export type { WithPodOptions } from './with-pod.ts';

// For a single call: the same as the methods of a `Client` made from the options and the environment.

export const select = (pool: string, options: SelectOptions & ConnectionOptions = {}) =>
  new Client(options).select(pool, options);

export const explain = (
  pod: PodName,
  options: { uid?: string; signal?: AbortSignal } & ConnectionOptions = {},
) => new Client(options).explain(pod, options);

export const waitUntilReady = (pod: PodName, options: PodWaitOptions & ConnectionOptions = {}) =>
  new Client(options).waitUntilReady(pod, options);

export const withPod = <T>(pool: string, options: WithPodOptions & ConnectionOptions, work: Work<T>) =>
  new Client(options).withPod(pool, options, work);
