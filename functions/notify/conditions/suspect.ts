import { toCause } from '../../../shared/domain/verdict/outcome.ts';
import { MINUTE } from '../../../shared/lib/time.ts';
import type { Deps } from '../../../shared/services/deps.ts';
import { SINGLETON_ID } from '../../../shared/store/keys.ts';
import type { AlertCondition } from './condition.ts';

const evidenceOf = async ({ store }: Deps) =>
  new Map(Object.entries((await store.suspects.get(SINGLETON_ID))?.nodes ?? {}));

export const suspect: AlertCondition = {
  about: 'a node is suspected of killing runners',
  checkEveryMs: MINUTE,
  subjects: async (deps) => [...(await evidenceOf(deps)).keys()],
  wantedBy: (sink) => sink.suspects,
  describe: (node) => ({
    key: ['suspect', node],
    pool: null,
    scope: `node ${node}`,
    cause: toCause({ kind: 'node-fault', reason: 'Suspect' }),
  }),
  async check(deps, node) {
    const summary = (await evidenceOf(deps)).get(node);
    if (!summary) return { ongoing: false, words: { summary: `Node ${node} is no longer a suspect.` } };
    const action = 'Its pods are picked last. podvigil does not cordon.';
    const isCordoned = (await deps.nodes.read(node))?.facts.newest?.node?.cordoned;
    const hint = isCordoned ? 'It is cordoned already.' : `To keep new pods off it: kubectl cordon ${node}`;
    return { ongoing: true, words: { summary, action, hint } };
  },
};
