import { clientOf } from '../../../functions/ci/systems/load.ts';
import { isNotFound } from '../../../functions/ci/systems/send.ts';
import type { CiSystem } from '../../../shared/domain/settings/types.ts';
import { messageOf } from '../../../shared/lib/errors.ts';
import type { Diagnosis } from './check.ts';
import { fail, ok } from './check.ts';

const FIX = 'docs/ci.md lists what each kind of token needs.';

/** A glob names no project that could be asked for, so only one that is written out is tried. */
export async function checkCi(system: CiSystem): Promise<Diagnosis> {
  const { name, url, projects } = system;
  const project = projects.find((each) => !/[*!]/.test(each));
  try {
    const lacking = await (await clientOf(system, process.env)).lacks(project);
    return lacking.length > 0
      ? fail(`${name}: its token lacks ${lacking.join(' and ')}`, FIX)
      : ok(
          `${name}: ${url} accepts its token${project ? `, which sees ${project}` : '; its rights in a project are not checked, since projects has only globs'}`,
        );
  } catch (error) {
    const why = isNotFound(error)
      ? `the url is wrong, or its token cannot see ${project ?? 'the API'}`
      : messageOf(error);
    return fail(`${name}: ${why}`, `Check its url and its token. ${FIX}`);
  }
}
