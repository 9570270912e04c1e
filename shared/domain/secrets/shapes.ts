import type { Span } from '../../lib/patterns.ts';

/** Finds the secrets that their own shape, or the command around them, gives away. */

const ARGUMENT = String.raw`(?:(?<=')[^'\n]+|(?<=")[^"\n]+|(?!\d+:\d|/)[^\s'"$-][^\s'"]*)`;

/** The argument of a flag that means a password to these commands alone. */
const flagOf = (command: string, flag: string) =>
  new RegExp(String.raw`(\b(?:${command})(?= )[^\n|;]{0,300}? ${flag}['"]?)${ARGUMENT}`, 'g');

/** What a first group matches is kept, to show what was there. Each repeat but the last is bounded, or has one start. */
const SHAPES: readonly RegExp[] = [
  /gh[pousr]_[\w.-]{20,}/g,
  /github_pat_\w{20,}/g,
  /gl(?:pat|rt|rtr|cbt|dt|ptt|ft|oas|imt|soat|agent)-[\w.-]{16,}/g,
  /(?:AKIA|ASIA)[A-Z0-9]{16}/g,
  /(?:xox[abeprs]|xapp)-\d[\w-]{9,}/g,
  /AIza[\w-]{35}/g,
  /(?:ya29|hv[sbr])\.[\w.-]{20,}/g,
  /(?:npm|hf|bkua|bkct)_[A-Za-z0-9]{30,}/g,
  /(?:dckr_pat_|pypi-AgE|[sr]k_live_|[sr]k_test_)[\w-]{16,}/g,
  /whsec_[\w+/=]{20,}/g,
  // A pod may be named sk-learn-…, but has no capitals and no long run of digits and letters.
  /\bsk-(?=[\w-]{0,40}[A-Z]|\w{32})[\w-]{32,}/g,
  /(?<![\w-])eyJ[\w-]{8,}\.[\w-]+\.[\w-]*/g,
  /(hooks\.slack\.com\/\w{1,20}\/|discord\.com\/api\/webhooks\/)[\w/-]+/g,
  /(\bBearer )[\w.~+/=-]{20,}/g,
  // Credentials in a URL. A password may hold an "@" or a "/" that nobody escaped, and an image ends in "@sha256:".
  /(:\/\/)[^\s/"<>]+(?=@(?!sha\d{3}:))/g,
  /(:\/\/)[\w.%-]{0,64}:(?!\d{1,5}\/)[^\s"@]{1,128}(?=@(?!sha\d{3}:))/g,
  /([?&](?:sig|signature|key|x-(?:amz|goog)-signature)=)[^\s&"']+/gi,
  // Go's MySQL driver, and Oracle.
  /(:)[^\s:]{1,128}(?=@(?:tcp|unix)\()/g,
  /((?:jdbc:oracle:\w{1,8}:|sqlplus )\w{1,64}\/)[^\s@]+/g,
  /(\bIDENTIFIED (?:WITH \w{1,40} )?BY ['"])[^'"\n]+/gi,
  // A .netrc, on one line or on several.
  /(\b(?:machine \S{1,255}|default)\s{1,20}(?:login \S{1,255}\s{1,20})password[ \t]{1,20})\S+/g,
  /(\bmachine \S{1,255}\s{1,20}password[ \t]{1,20})\S+(?=\s{1,20}login )/g,
  flagOf(String.raw`mysql\w{0,8}|mariadb(?:-\w{1,8})?`, `'?-p`),
  flagOf(
    String.raw`(?:docker|podman|buildah|skopeo|nerdctl|oras|crane auth|registry|az|oc|cf) login|mongo\w{0,8}`,
    '-p[ =]?',
  ),
  flagOf('sshpass', '(?<=sshpass )-p ?'),
  flagOf('redis-cli', '-a '),
  flagOf('sqlcmd', '-P ?'),
  flagOf('ldap[a-z]{3,6}', '-w '),
  flagOf('openssl', `-pass(?:in|out|word)? '?pass:`),
  /(\bcurl(?= )[^\n|;]{0,300}? (?:-[a-zA-Z]{0,6}[uU] ?|--(?:proxy-)?user[ =]))(?:'[^'\n]+'|"[^"\n]+"|[^\s'"]+)/g,
  // What is piped into a login.
  /(\becho (?:-n )?['"]?)[^\s'"$]{1,512}(?=['"]? ?\|[^\n|]{0,200}--password-stdin)/g,
];

export function shapedSecretsIn(text: string): Span[] {
  const spans: Span[] = [];
  // `matchAll` would copy each expression for each message.
  for (const shape of SHAPES)
    for (let match = shape.exec(text); match; match = shape.exec(text))
      spans.push([match.index + (match[1]?.length ?? 0), shape.lastIndex]);
  return spans;
}
