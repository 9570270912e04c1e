import { HOUR } from '../../shared/lib/time.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { storeEnding } from '../../shared/services/report.ts';

const TEAMS = [
  { namespace: 'ml', pool: 'training', team: 'language', project: 'llm', jobs: 4 },
  { namespace: 'ml', pool: 'training', team: 'vision', project: 'maps', jobs: 7 },
  { namespace: 'ml', pool: 'training', team: 'speech', project: 'captions', jobs: 3 },
  { namespace: 'gitlab', pool: 'gitlab', team: 'payments', project: 'payments/api', jobs: 38 },
];

/** Counts a week of jobs that went well, without which the report's share would be of deaths alone. */
export async function countPastWeek(deps: Deps, now: number): Promise<void> {
  const times = Array.from({ length: 56 }, (_, i) => now - 3 * i * HOUR);
  await Promise.all(
    times.flatMap((at) =>
      TEAMS.map((team, i) =>
        storeEnding(deps, `${team.team}.${at}`, {
          finish: { ...team, at, node: `worker-${2 + i}`, cause: 'completed' },
        }),
      ),
    ),
  );
}
