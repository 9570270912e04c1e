/** Turns a log into the lines that its programs wrote, without what terminals, loggers and launchers added. */
import { abridge, plainText } from '../../lib/text.ts';

const MAX_TEXT = 65_536;
const MAX_LINES = 1000;
/** No pattern sees more of a line than this, which keeps the time linear in the log's size. */
const MAX_LINE = 600;

const PREFIXES = [
  /\[?\d{2,4}[-/]\d\d[-/]\d{2,4}(?:, |[T _-])\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z| ?[+-]\d\d:?\d\d| UTC)?\]?:?(?: -)? ?/,
  /\[?\d\d:\d\d:\d\d(?:[.,]\d+)?\]? /,
  /\[\w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d \d{4}\] |\[ *\+?\d+\.\d{6}\] /, // dmesg
  /std(?:out|err) [FP] |\d\d[OE][ +]/, // the container runtime, and GitLab's streams
  /section_(?:start|end):\d+:[\w.-]+|travis_(?:time|fold):\S+/,
  /\[(?:rank|default)\d+\]: ?|\[[\d,]+\]<std(?:out|err)>:|\([\w.]+ pid=\d+[^)]{0,40}\) /, // ranks and workers
  /#\d+ \d+\.\d+ |#\d+ (?=ERROR)|(?:\d\.\d{3}|\d\d\.\d\d|\d{3,5}\.\d) /, // BuildKit
  /[a-z][\w.-]{0,60}[-_]\d+ +\| /, // Compose
  /\{[\w.]+:\d+\} /, // Airflow
  /[│╷╵] ?/, // Terraform
];
const PREFIX = new RegExp(`^(?:${PREFIXES.map(({ source }) => source).join('|')}){1,6}`);

/** What follows a bar on its line is kept, since an error is often written there. */
const PROGRESS_BAR = /^(?:[^|]{0,80}\d%\|[^|]{0,200}\|[^[]{0,40}\[[^\]]{0,200}\])+/;

/** Stands for a bar, which shows that the work went on. */
export const PROGRESS = '[progress]';

const LEVEL = /(?:"(?:level|severity|levelname|@level)": ?"|\blevel=)(\w+)/;
const MESSAGE = /(?:"(?:msg|@?message|event|err|error)": ?|\b(?:msg|err|error)=)"((?:[^"\\]|\\.)*)/g;

/** A JSON or logfmt record becomes `LEVEL: message: error`. */
function unwrapRecord(line: string): string {
  const level = /^(?:\{|(?:time|ts|level)=)/.test(line) && LEVEL.exec(line)?.[1];
  if (!level) return line;
  const parts = [...line.matchAll(MESSAGE)].map((match) => match[1] ?? '');
  const message = parts.join(': ').replace(/\\(["\\nt])/g, (_, char) => (/[nt]/.test(char) ? ' ' : char));
  return `${level.toUpperCase()}: ${message || line}`;
}

const NEEDS_CLEANING = /[^\t -~]/;

function clean(raw: string): string {
  const bounded = abridge(raw, 4 * MAX_LINE);
  const plain = NEEDS_CLEANING.test(bounded) ? plainText(bounded) : bounded;
  const line = plain.replace(PREFIX, '');
  const bare = line.includes('%|') ? line.replace(PROGRESS_BAR, '').replace(PREFIX, '') : line;
  if (bare !== line && bare.trim() === '') return PROGRESS;
  return abridge(unwrapRecord(bare).trimEnd(), MAX_LINE);
}

/** The last lines that are not blank, in order and with their indents. */
export function linesOf(text: string): string[] {
  const raw = text.slice(-MAX_TEXT).split(/[\r\n]+/);
  return raw.slice(-MAX_LINES).map(clean).filter(Boolean);
}
