import type { Finding } from '../causes/finding.ts';

/** One row of a table of what a component writes, and what that means. The first row that matches is taken. */
export interface Reading extends Partial<Pick<Finding, 'kind' | 'clears'>> {
  match: RegExp;
  /** `$1` stands for the first group of `match`. */
  hint: string;
  /** Other credentials might have been let in. */
  isRefusal?: true;
}

export function read(table: readonly Reading[], message = ''): Omit<Reading, 'match'> | undefined {
  const row = table.find(({ match }) => match.test(message));
  if (!row) return undefined;
  const { match, hint, ...meaning } = row;
  return { ...meaning, hint: hint.replaceAll('$1', () => message.match(match)?.[1] ?? '') };
}
