/** Tells a secret's name from other names, and its value from the words of an error or of source code. */

/** A password may be a plain word. A token seldom is one. What is only `maybe` a secret must look like one. */
export type Secrecy = 'password' | 'token' | 'maybe';

const anyOf = (words: string) => words.trim().split(/\s+/).join('|');

const PASSWORD = /(?:pass(?:word|wd|phrase)|(?:store|key|ssh|db)pass|[a-z] (?:pass|pw)|pwd)(?: \d+)?$/;
const TOKEN = new RegExp(
  `(?:token|secret|authorization|cookie|secret key base|key data|shared access signature|^pass|redis\\w* auth|credentials?|(?:${anyOf(
    'api access secret private account signing encryption master license client auth app deploy subscription',
  )}) ?key)(?: \\d+)?$`,
);
const MAYBE = /pass(?:word|wd|phrase)|\b(?:pass|secret|token|auth|creds)\b|. key$/;
/** A name that ends so says something about a secret, and one that begins so is not about one. */
const HARMLESS = new RegExp(
  ` (?:${anyOf(`
    file path dir name names ref url uri endpoint host type ttl length count stdin env arn sock user username
    version seconds at time expiry expires mode method provider namespace (?<!secret.)id ids
  `)})$|^ ?(?:${anyOf('no ask use has is')}) |\\b(?:${anyOf(`
    cache public pub partition primary foreign sort idempotency topology object s3 host label
  `)}) key$|^old ?pwd$`,
);

export function secrecyOf(name: string): Secrecy | undefined {
  const words = name
    .replace(/^-+/, '')
    .replace(/([a-z])([A-Z\d])/g, '$1 $2')
    .replace(/[_-]+/g, ' ')
    .toLowerCase()
    .replace(/\bs 3\b/, 's3');
  // The shell's folder, and Go's word for a test that passed.
  if (name === 'PWD' || name === 'PASS' || HARMLESS.test(words)) return undefined;
  if (PASSWORD.test(words)) return 'password';
  if (TOKEN.test(words)) return 'token';
  return MAYBE.test(words) || name === 'KEY' ? 'maybe' : undefined;
}

/** It mixes letters with digits or signs, as the words and names in an error do not. */
export const looksRandom = (word: string): boolean =>
  !/^(?:[.~]?\/[a-z]+\/|\w+:\/\/|sha\d{3}:)/.test(word) &&
  (/\w[!@#$%^&*+]\w|\w{5}=+$/.test(word) ||
    word
      .split(/[^A-Za-z0-9]/)
      .some(
        (part) =>
          (part.length >= 6 && /\d/.test(part) && /[a-z]/i.test(part)) ||
          (part.length >= 16 && /[A-Z]{2}.*[a-z]|^\d+$/.test(part)),
      ));

/** What stands in a secret's place: nothing, a variable, a switch, or somebody's mask. */
export const isPlaceholder = (value: string): boolean =>
  /^(?:\W{0,3}$|[*•]+$|\[?(?:redacted|masked|hidden|filtered)(?:\]|$)|<[^>]*>$|\(sensitive|\(known |\$[{(]|\{\{|%[sv]$|(?:true|false|yes|no|null|nil|none|undefined)$)/i.test(
    value,
  ) || /^\$[A-Z_][A-Z_\d]*$/.test(value);

const PROSE = new RegExp(
  `^(?:${anyOf(`
    a an the this that it its is are was were be been has have had does did do can cannot can't could couldn't must
    should will may not no none and or of in on at to for from with without via by as if when too only
    expired invalid missing required empty unset set unknown unauthorized unauthenticated forbidden denied revoked
    rejected refused failed failure fail error err incorrect wrong bad malformed mismatch timeout timed canceled
    cancelled unexpected unable unavailable unsupported eof ok pass passed skipped success found valid permission
    open read flag option argument value enabled disabled string str int number boolean bool bytes any optional
    unbound parameter command await new
  `)})$`,
  'i',
);

/** A word that an error, a usage text or a type puts where a value might stand. */
export const isProse = (word: string): boolean =>
  /^[a-z'_ ]+$/i.test(word) && word.split(' ').some((part) => PROSE.test(part.split('_')[0] ?? ''));

/** The clause says that something went wrong, so what follows its colon is likely the reason. */
export const tellsOfFailure = (clause: string): boolean =>
  /fail|error|cannot|can't|could ?n|unable|invalid|expected|expired|missing|unknown|illegal|non-existent|\bno /i.test(
    clause,
  );

/** A call, an index, a member or a type, as a traceback or a compiler quotes it. `rest` is the text from the value on. */
export const isCode = (rest: string): boolean =>
  /^[&*]?[a-z_]+(?:(?:\.|::|->)[a-z_]+)*(?:\((?:[)'"]|[a-z_.]+[),])|\[['"]|<[A-Z])|^(?:self|this|args|opts|options|config|cfg|settings|os|process|req|request|var|env)\.[a-z_]|^&(?:str|\[)|^[a-z_.]*(?:password|token|secret|key)(?:[,)]|;(?!\w)| =)/i.test(
    rest,
  );
