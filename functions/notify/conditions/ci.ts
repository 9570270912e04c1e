import { toCause } from '../../../shared/domain/verdict/outcome.ts';
import { iso, MINUTE } from '../../../shared/lib/time.ts';
import { readCiSystems } from '../../../shared/services/ci-status.ts';
import type { AlertCondition } from './condition.ts';

export const ci: AlertCondition = {
  about: 'a CI system is down or refusing',
  // Shorter trouble, such as a rate limit in a wave, is only sat out.
  waitMs: 2 * MINUTE,
  checkEveryMs: MINUTE / 4,
  subjects: async (deps) => (await readCiSystems(deps)).flatMap(({ name, trouble }) => (trouble ? name : [])),
  wantedBy: (sink) => sink.self,
  describe: (name) => ({
    key: ['ci', name],
    pool: null,
    scope: `CI system ${name}`,
    cause: toCause({ kind: 'unknown', by: 'podvigil', reason: 'CiUnavailable' }),
  }),
  async check(deps, name) {
    const trouble = (await readCiSystems(deps)).find((system) => system.name === name)?.trouble;
    const summary = trouble
      ? `Requests to the CI system ${name} have failed since ${iso(trouble.since)}: ${trouble.answer}.`
      : `Requests to the CI system ${name} no longer fail.`;
    const hint =
      'Comments and re-runs wait meanwhile, for up to a day. podvigil doctor checks its url and its token.';
    return { ongoing: trouble !== undefined, words: { summary, hint } };
  },
};
