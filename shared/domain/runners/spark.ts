/** The driver's exit code is the application's result. It deletes its executors, running or not, whatever that result. */

import type { Runner } from './runner.ts';
import { keptAWhile, saysNothing } from './runner.ts';

const job = {
  name: ['{labels.spark-app-name}', '{annotations.spark-app-name}', '{labels.spark-app-selector}'],
  project: ['{labels.spark-app-name}', '{annotations.spark-app-name}'],
};

export const sparkDriver: Runner = {
  title: 'Spark',
  selectors: ['spark-role=driver'],
  containers: ['spark-kubernetes-driver'],
  job,
  // `spark-submit --kill` is a plain delete too.
  readDelete: saysNothing,
  limits: { memory: () => 'spark.driver.memoryOverhead' },
  minRetention: { ms: 'never', because: 'a Spark driver holds the result and owns its executors' },
};

const means = (what: string, hint?: string) => ({
  summary: `For a Spark executor, that means that ${what}.`,
  hint,
});

export const sparkExecutor: Runner = {
  title: 'Spark',
  selectors: ['spark-role=executor'],
  containers: ['spark-kubernetes-executor'],
  job,
  isExtra: () => true,
  hidesResult: () => true,
  readDelete: saysNothing,
  exitCodes: {
    50: means('a thread had an uncaught exception'),
    51: means('a thread had an uncaught exception, which could not be logged'),
    52: means("the JVM's heap ran out of memory", 'Raise spark.executor.memory, or use more partitions.'),
    53: means('it could not make a local directory', 'Check spark.local.dir, and the room on its disk.'),
    54: means('its external block store could not start'),
    55: means('its external block store could not make a directory'),
    56: means('its heartbeats did not reach the driver', 'See whether the driver died or stalled first.'),
    57: means('a task that was killed did not stop in time', 'See spark.task.reaper.killTimeout.'),
    58: means('its block manager could not register with the driver again'),
  },
  limits: { memory: () => 'spark.executor.memoryOverhead' },
  minRetention: keptAWhile('the Spark driver reads the exit code from the pod'),
};

/** For a pool of both. Each pod is judged as the one that it is. */
export const spark: Runner = {
  title: 'Spark',
  selectors: ['spark-role in (driver,executor)'],
  containers: [...sparkDriver.containers, ...sparkExecutor.containers],
  job,
};
