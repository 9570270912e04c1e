import type { Runner } from './runner.ts';

/** Its pods' exit codes are their results, and what it does to them is known from the Job itself. */
export const batchJob: Runner = {
  title: 'the Job',
  selectors: ['batch.kubernetes.io/job-name'],
  containers: [],
};
