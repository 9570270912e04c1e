import { once } from 'node:events';
import { MemoryQueue } from '../../shared/adapters/memory-queue.ts';
import { chunks } from '../../shared/lib/concurrency.ts';
import { isObject } from '../../shared/lib/json.ts';
import { sleep } from '../../shared/lib/time.ts';

/** The CLI, with the watcher's observations of pods held back until SIGUSR2 and then replayed at full speed. */

const { send } = MemoryQueue.prototype;
const held: unknown[] = [];
let observations: MemoryQueue<unknown> | undefined;

MemoryQueue.prototype.send = function (tasks, delayMs) {
  const isOfPod = (task: unknown) => isObject(task) && 'ref' in task;
  if (tasks.some(isOfPod)) observations = this;
  held.push(...tasks.filter(isOfPod));
  return send.call(
    this,
    tasks.filter((task) => !isOfPod(task)),
    delayMs,
  );
};

void once(process, 'SIGUSR2').then(async () => {
  MemoryQueue.prototype.send = send;
  const isTaken = (batch: unknown[]) =>
    observations?.send(batch).then(
      () => true,
      () => false,
    );
  for (const batch of chunks(held.splice(0), 500)) while (!(await isTaken(batch))) await sleep(10);
});
await import('../../cli/main.ts');
