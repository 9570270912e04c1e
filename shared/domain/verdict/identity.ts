import type { JobIdentity, Verdict } from '../../contract.ts';
import { truncate } from '../../lib/text.ts';
import { safeUrl } from '../../lib/urls.ts';
import { fill } from '../labels/template.ts';
import type { Evidence } from './evidence.ts';

/** Whose work a pod does. */

const MAX_NAME_LENGTH = 200;

/** Unlike `encodeURIComponent`, this does not throw on half a surrogate pair. */
const inUrl = (value: string) =>
  new URLSearchParams([['', value]]).toString().slice(1).replaceAll('+', '%20').replaceAll('%2F', '/');

export function identityOf({ facts, pod, rules, runner }: Evidence): Pick<Verdict, 'team' | 'job'> {
  const { namespace, name } = facts;
  const { labels, annotations, owner } = pod;
  const values = { namespace, name, owner: owner?.name, labels, annotations };
  const told = runner?.identify?.(pod);
  const field = (key: keyof JobIdentity, fallback?: string) => {
    const isUrl = key === 'url';
    const filled = (template: string | undefined) =>
      template && fill(template, values, isUrl ? inUrl : undefined);
    const candidates = [
      filled(rules.job?.[key]),
      facts.fromOwners?.job?.[key],
      told?.[key],
      ...(runner?.job?.[key]?.map(filled) ?? []),
      fallback,
    ];
    const found = candidates
      .map((text) => (isUrl ? safeUrl(text) : text && truncate(text, MAX_NAME_LENGTH)))
      .find(Boolean);
    return found ?? null;
  };
  const job = {
    name: field('name', owner?.kind === 'Job' ? owner.name : undefined),
    url: field('url'),
    project: field('project'),
    user: field('user'),
  };
  return {
    team: truncate((rules.team && fill(rules.team, values)) || told?.team || namespace, MAX_NAME_LENGTH),
    job: Object.values(job).some(Boolean) ? job : null,
  };
}
