export type Matcher = (line: string) => boolean;

/** Joins patterns for speed. Those that begin with `^` are kept apart, so that they are tried once a line. */
export function anyOf(...patterns: RegExp[]): Matcher {
  const groups = new Map<string, RegExp[]>();
  for (const pattern of patterns) {
    const key = `${pattern.source.startsWith('^')}${pattern.flags}`;
    groups.set(key, [...(groups.get(key) ?? []), pattern]);
  }
  const joined = [...groups.values()].map(
    (group) => new RegExp(group.map(({ source }) => source).join('|'), group[0]?.flags),
  );
  return (line) => joined.some((pattern) => pattern.test(line));
}
