/** A large List is parsed in parts: its items first, then the document that is left without them. */
export interface Parsed {
  part: 'item' | 'document';
  value: unknown;
  /** Where it, or the batch that it was parsed in, begins. */
  line: number;
}

export function lineBreaksIn(text: string, end = text.length): number {
  let count = 0;
  for (let at = text.indexOf('\n'); at !== -1 && at < end; at = text.indexOf('\n', at + 1)) count++;
  return count;
}
