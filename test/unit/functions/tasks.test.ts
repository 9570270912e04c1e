import { expect, onTestFinished, test } from 'vitest';
import { createLog } from '../../../shared/adapters/json-log.ts';
import { memoryBackend } from '../../../shared/adapters/memory-backend.ts';
import { configFrom } from '../../../shared/config/load.ts';
import { consumer } from '../../../shared/services/consumer.ts';
import { createDeps } from '../../../shared/services/deps.ts';
import { editAndSchedule } from '../../../shared/services/tasks.ts';
import { stoppedClock } from '../../support/clock.ts';

const NOW = Date.parse('2026-01-01T00:00:00Z');
const config = configFrom({ pools: { runners: { namespace: 'ci' } } });

/** The clock stands still and no sweep runs, so only the task's own messages can bring it back. */
function alertsQueue(task) {
  const [clock, log, stop] = [stoppedClock(NOW), createLog(() => {}), new AbortController()];
  const backend = memoryBackend(clock, log);
  const deps = createDeps({ config, backend, clock, log });
  void backend.queues.alerts.consume(
    consumer(deps, 'alerts', { incident: task, conditions: task }, {}),
    stop.signal,
  );
  onTestFinished(() => stop.abort());
  return deps;
}

test.each([
  ['incident', 'incidents', [NOW]],
  ['incident', 'incidents', [NOW + 1, NOW]],
  ['conditions', 'conditions', [NOW]],
])(
  'news during a run of %s has it run again, though its time ends up as it was',
  async (type, records, times) => {
    const ask = (dueAt) =>
      editAndSchedule(deps, type, 'a', (record) => ({ ...record, dueAt, count: ++asked }));
    let asked = 0;
    const seen = [];
    const deps = alertsQueue(async (_, __, { count }) => {
      if (seen.push(count) === 1) for (const at of times) await ask(at);
      return NOW + 3_600_000;
    });

    await ask(NOW);

    await expect.poll(async () => (await deps.store[records].get('a')).dueAt).toBe(NOW + 3_600_000);
    expect(seen).toEqual([1, asked]);
  },
);
