/** Which CI system a pod's job may be asked about. The job's address is the pod's own claim, and only ever a lead. */

import type { Verdict } from '../../contract.ts';
import type { CiSystem, Config } from '../settings/types.ts';

export interface JobPlace {
  system: CiSystem;
  project: string;
  /** A job's id on GitLab, and a run's on GitHub. */
  id: number;
}

const PAGES: Record<CiSystem['type'], RegExp> = {
  gitlab: /^\/((?:[\w.-]+\/)+[\w.-]+)\/-\/jobs\/(\d{1,15})$/,
  github: /^\/([\w.-]+\/[\w.-]+)\/actions\/runs\/(\d{1,15})(?:\/|$)/,
};

/** Takes time in proportion to the two lengths, whatever the text. `crossesSlash` lets a single `*` match a `/`. */
function matchesGlob(glob: string, text: string, crossesSlash: boolean): boolean {
  const letters = [...text.toLowerCase()];
  let reached = [true, ...letters.map(() => false)];
  for (const part of glob.toLowerCase().match(/\*+|./gsu) ?? []) {
    const next = [part[0] === '*' && reached[0] === true];
    for (const [at, letter] of letters.entries()) {
      const goesOn = next[at] && (crossesSlash || part !== '*' || letter !== '/');
      next.push(Boolean(part[0] === '*' ? reached[at + 1] || goesOn : reached[at] && letter === part));
    }
    reached = next;
  }
  return reached.at(-1) === true;
}

/** One glob must match, and none that begins with `!`. */
function isAllowed(globs: string[], text: string, crossesSlash: boolean): boolean {
  const matching = globs.filter((glob) => matchesGlob(glob.replace(/^!/, ''), text, crossesSlash));
  return matching.length > 0 && !matching.some((glob) => glob.startsWith('!'));
}

export const allowsProject = ({ projects }: CiSystem, project: string): boolean =>
  isAllowed(projects, project, false);

/** A called workflow's job is named `caller / job`, so a refusal counts for each part. */
export const allowsJob = ({ rerun: { jobs = ['*'] } }: CiSystem, name: string): boolean =>
  isAllowed(jobs, name, true) && name.split(' / ').every((part) => isAllowed(['*', ...jobs], part, true));

export function readJobUrl(system: CiSystem, text: string | null | undefined): JobPlace | undefined {
  if (!text || !URL.canParse(text)) return undefined;
  const { pathname } = new URL(text);
  // GitLab may be served under a path of its own.
  const root = system.type === 'gitlab' ? new URL(system.url).pathname.replace(/\/$/, '') : '';
  const path = pathname.startsWith(`${root}/`) ? pathname.slice(root.length) : pathname;
  const [, project, id] = path.match(PAGES[system.type]) ?? [];
  return project ? { system, project, id: Number(id) } : undefined;
}

export const coversPool = ({ pools }: CiSystem, pool: string | null): boolean =>
  pool !== null && (pools?.includes(pool) ?? true);

const hostOf = (url: string) => new URL(url).hostname.replace(/^api\./, '');

/** A system may be configured under an inner address, so the host only chooses among several that allow the project. */
export function placeOf({ ci }: Config, { pool, job, placeholder }: Verdict): JobPlace | undefined {
  const url = job?.url;
  if (!url || placeholder) return undefined;
  const ofHost = ci.filter((system) => hostOf(system.url) === hostOf(url));
  return (ofHost.some((system) => readJobUrl(system, url)) ? ofHost : ci)
    .flatMap((system) => (coversPool(system, pool) && readJobUrl(system, url)) || [])
    .find(({ system, project }) => allowsProject(system, project));
}
