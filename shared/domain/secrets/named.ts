import type { Span } from '../../lib/patterns.ts';
import {
  isCode,
  isPlaceholder,
  isProse,
  looksRandom,
  type Secrecy,
  secrecyOf,
  tellsOfFailure,
} from './words.ts';

/** Finds the values that follow a secret's name: in a shell, JSON, YAML, XML, Go's maps, flags and headers. */

/** No more than this is read on either side of a name to judge it, which keeps the search linear. */
const REACH = 160;

const NAME_END = /(?:pass|pw|secret|token|key|auth|cred|cookie|signature)[\w-]{0,40}/gi;
const NAME_START = /(?<=([\w-]{0,64}))/y;

/** A quote, as JSON that is nested in JSON escapes it. */
const QUOTE = String.raw`\\{0,7}["']`;
const SEPARATOR = new RegExp(
  [
    // Kubernetes writes a variable as a name and a value.
    String.raw`(?<field>(?:${QUOTE})?,?\s{0,40}(?:${QUOTE})?\b[Vv]alue(?:${QUOTE})?[:=] ?)`,
    '(?<equals>=(?![=>]))',
    String.raw`(?<colon>(?:${QUOTE}\]?)?[ \t]{0,40}(?:=>|:=|=(?!=)|:(?!:))[ \t]{0,40}(?:[|>][+-]?\n[ \t]{1,40})?)`,
    '(?<element>>(?=[^<\\n]{1,160}</))',
    String.raw`(?<space>(?: is:?)?[ \t]{1,40}|${QUOTE}, ?(?=${QUOTE}))`,
  ].join('|'),
  'y',
);
/** Go puts a header's values in brackets, and the scheme is no secret. */
const OPENING = new RegExp(
  String.raw`(?:\[(?!redacted\]|MASKED\]))?(?:[$bu]?(?<quote>${QUOTE}))?(?<scheme>(?:Bearer|Basic|Token|ApiKey|Api-Key|Key|Digest|Negotiate|NTLM|OAuth|SSWS|Bot|Splunk|GenieKey|AWS4-HMAC-SHA256) +|(?<=authorization\W{1,12})[a-z-]{2,20} (?=[\w.~+/=-]{8})(?=\S{0,80}\d))?`,
  'iy',
);
/** A password may hold any sign, so one ends a value only where another field or a closing quote follows. */
const WORD_END =
  /\s|$|[&;,] ?[a-z][\w. ]{0,30}=|,[A-Z]\w{0,30}:|\\{1,7}n|\\{0,7}["'`](?!\w)|[,;.)\]}]{1,8}(?=\s|$|\\{0,7}["'])/gi;
const LINE_END = /\n|$/g;
const HEADER_END = /\n|$|\\{1,7}[rn]|(?<!=)\\{0,7}["'](?=\s|$|[)\]}])|\]/g;
const USER_AND_PASSWORD = /^[\w.@-]+:[^\s/:]{4,}$/;
const VARIABLE = /^[A-Z][A-Z\d_]*$/;

interface Field {
  name: string;
  secrecy: Secrecy;
  /** What precedes the name, and what follows from the value on, within reach. */
  before: string;
  rest: string;
  form: string;
  separator: string;
  quote?: string;
  scheme?: string;
  /** The value's first word, or all of it if it is quoted. */
  value: string;
}

function find(end: RegExp, text: string, from: number): number {
  end.lastIndex = from;
  return end.exec(text)?.index ?? text.length;
}

/** Passes over a quote that is escaped once more, and over the shell's way to put one within quotes. */
function closingQuote(text: string, from: number, quote: string): number {
  const escapes = quote.length - 1;
  let slashes = 0;
  for (let at = from; at < text.length; at++) {
    if (text[at] === '\n') return at;
    if (text.startsWith("'\\''", at)) at += 3;
    else if (text[at] === quote[escapes] && slashes % (2 * quote.length) === escapes) return at - escapes;
    slashes = text[at] === '\\' ? slashes + 1 : 0;
  }
  return text.length;
}

/** `password: x` is YAML, a header or Go's printing, but it is also how an error gives its reason. */
function isSecretAfterColon({
  name,
  secrecy,
  before,
  rest,
  separator,
  quote,
  scheme,
  value,
}: Field): boolean {
  const clause = before.split(/[\n:,;{[]/).at(-1) ?? '';
  const after = rest.slice(value.length);
  const isInMap = /[{[]/.test(before.slice(before.lastIndexOf('\n') + 1));
  // A path, an ARN or an image.
  if (/(?:[/:]|image \\?"?)$/.test(before) && separator.startsWith(':')) return false;
  if (separator === ':' && /^[a-z\d-]+$/.test(name) && name !== 'password' && !isInMap && !scheme)
    return looksRandom(value);
  if (quote && /["']/.test(separator)) return true;
  if (!quote && (isCode(rest) || value.endsWith(':') || isProse(value))) return false;
  if (scheme || looksRandom(value) || VARIABLE.test(name)) return true;
  const endsField = quote !== undefined || /^(?:[ \t]*(?:\n|$|#)|[,;.\]})"'\\]| \w+:\S)/.test(after);
  if (secrecy === 'password') return endsField || !tellsOfFailure(clause + name);
  return endsField && !tellsOfFailure(clause + name) && !/^\d{1,5}$|\//.test(value);
}

function isSecret(field: Field): boolean {
  const { name, secrecy, before, rest, form, separator, quote, value } = field;
  if (isPlaceholder(value) || (!quote && /^<set |^[{[]\W/.test(rest))) return false;
  if (secrecy === 'maybe' && !looksRandom(value) && !USER_AND_PASSWORD.test(value)) return false;
  // A count of tests, and where credentials are kept.
  if ((name === 'pass' && /^\d+$/.test(value)) || (/credentials?$/i.test(name) && /^[.~]?\//.test(value)))
    return false;
  if (/cookie$/i.test(name) && form === 'colon') return value.includes('=') || looksRandom(value);
  if (form === 'colon') return isSecretAfterColon(field);
  // BuildKit's --secret says where one is to be found.
  if (name === '--secret' && /^(?:id|type)=/.test(rest)) return false;
  if (form === 'equals')
    return VARIABLE.test(name) || name.startsWith('-') || quote !== undefined || !isCode(rest);
  if (form !== 'space') return true;
  if (name.startsWith('-')) return !/^-|^[A-Z_]+$/.test(value) && !isProse(value);
  // Kubernetes names a Secret, a key or a volume after a space.
  if (/-|^(?:secret|key)$/i.test(name) || separator.includes(',') || before.endsWith('/')) return false;
  if (quote && /^password$/i.test(name)) return true;
  return secrecy !== 'maybe' && looksRandom(value) && !/=\w/.test(value) && !/expected $/i.test(before);
}

/** Where a value ends that may have spaces in it. */
function endOf(field: Field, text: string, from: number): number {
  const { name, secrecy, before, rest, form, quote, scheme } = field;
  if (quote) return closingQuote(text, from, quote);
  if (form === 'element') return text.indexOf('</', from);
  if ((form === 'colon' && /cookie$/i.test(name)) || /^(?:Digest|OAuth|AWS4)/i.test(scheme ?? ''))
    return find(HEADER_END, text, from);
  const [line = '', next = ''] = rest.split('\n');
  if (form === 'equals' && VARIABLE.test(name)) {
    // `set -x` and `docker inspect` quote the name together with the value.
    const opened = before.match(/\\{0,7}["']$/)?.[0];
    if (opened) return closingQuote(text, from, opened);
    const isInDump = /(?:^|\n)\w+=.*\n$/.test(before) || (/(?:^|\n)$/.test(before) && /^\w+=/.test(next));
    if (isInDump) return find(LINE_END, text, from);
  }
  // A connection string, and a passphrase in YAML.
  if (form === 'equals' && before.endsWith(';') && /^[^;=]*;/.test(line)) return from + line.indexOf(';');
  if (
    form === 'colon' &&
    secrecy === 'password' &&
    /(?:^|\n)[ \t-]*$/.test(before) &&
    /^[a-z ]+$/i.test(line)
  )
    if (!isProse(line)) return from + line.trimEnd().length;
  return find(WORD_END, text, from);
}

/** The secret after the name that ends at `end`, and whose telling part begins at `at`. */
function secretAfter(text: string, at: number, end: number): Span | undefined {
  SEPARATOR.lastIndex = end;
  const separated = SEPARATOR.exec(text);
  if (!separated) return undefined;
  NAME_START.lastIndex = at;
  const start = at - (NAME_START.exec(text)?.[1]?.length ?? 0);
  const name = text.slice(start, end);
  const secrecy = secrecyOf(name);
  if (!secrecy) return undefined;

  OPENING.lastIndex = SEPARATOR.lastIndex;
  const { quote, scheme } = OPENING.exec(text)?.groups ?? {};
  const from = OPENING.lastIndex;
  const rest = text.slice(from, from + REACH);
  const field: Field = {
    name,
    secrecy,
    before: text.slice(Math.max(0, start - REACH), start),
    rest,
    form: Object.entries(separated.groups ?? {}).find(([, matched]) => matched)?.[0] ?? '',
    separator: separated[0],
    quote,
    scheme,
    value: rest.slice(0, quote ? closingQuote(rest, 0, quote) : find(WORD_END, rest, 0)),
  };
  return isSecret(field) ? [from, endOf(field, text, from)] : undefined;
}

export function namedSecretsIn(text: string): Span[] {
  const spans: Span[] = [];
  for (let match = NAME_END.exec(text); match; match = NAME_END.exec(text)) {
    const span = secretAfter(text, match.index, NAME_END.lastIndex);
    if (!span) continue;
    spans.push(span);
    NAME_END.lastIndex = span[1];
  }
  return spans;
}
