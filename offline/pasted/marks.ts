import { SAVE_AGAIN } from '../limits.ts';

/** How each part of a pasted text begins. Every pattern is tried after a line's indentation. */

export const anyOf = (...patterns: RegExp[]): string =>
  `(?:${patterns.map(({ source }) => source.replace(/^\^/, '')).join('|')})`;

const startOf = (...patterns: RegExp[]) => new RegExp(`^${anyOf(...patterns)}`);

export const FENCE = startOf(/```/, /~~~/, /<\/?(?:pre|code|details)>/, /\{(?:code|noformat)[:}]/);

/** A closing fence that shares the last line of its text. */
export const TRAILING_FENCE = /(?<=[^\s`] ?)```$/gm;

/** A line of YAML or JSON may quote a command, so none of those is a prompt. */
export const PROMPT = new RegExp(
  `^(?![\\w./-]{1,100}:\\s)${anyOf(
    /[$%❯➜λ](?:\s|$)/,
    /(?:\([\w.-]{1,50}\) )?\[?[\w.-]{1,50}@[\w.-]{1,100}[^\n]{0,200}[$#%>](?:\s|$)/,
    /(?:PS [/~]|(?:PS )?[A-Z]:\\)[^\n]{0,200}>/,
    /(?:(?:[\w(~/+→»]|\[\w)[^\n"]{0,200}[ >])?(?:kubectl|oc|k) (?:-|get |describe |logs )/,
  )}`,
);

const STATUS_KEY =
  /status|phase|conditions|(?:init|ephemeral)ContainerStatuses|containerStatuses|hostIPs?|podIPs?|message|reason|qosClass|startTime|observedGeneration|allocatedResources|nominatedNodeName/;
/** Where a copy of one container's status begins. */
export const STATE_KEY = /state|lastState|terminated|waiting|containerID/;
const OBJECT_KEY = /apiVersion|kind|metadata|items|spec|involvedObject|type|object/;

export const JSON_START = startOf(/\{\s*(?:["}#]|\/[/*])/, /\[\s*(?:\{|\]\s*(?:\n|$))/);
export const YAML_START = startOf(
  new RegExp(`(?:- +)?["']?${anyOf(STATUS_KEY, STATE_KEY, OBJECT_KEY)}["']?:\\s`),
  /[{[][{[\s]*[a-z]\w*:/,
);
/** Part of a JSON object, copied without the braces around it. */
export const JSON_MEMBER = new RegExp(`^"${anyOf(STATUS_KEY, STATE_KEY)}":\\s*(?:[{[]|[^\\n]*,[ \\t]*\\n)`);

export const DESCRIBE_START =
  /^Name:[^\S\n]+\S+\s+(?:Namespace|Roles?|Labels|Node|Priority|Status|Start Time):/;
export const EVENTS_START = startOf(
  /Events:\s+(?:Type|First ?Seen|Normal|Warning)\s/,
  /Type\s+Reason\s+Age\s/,
  /First ?Seen\s+Last ?Seen\s/,
  /(?:Normal|Warning)\s+\w+\s+(?:\d+[smhdy]|<unknown>|<invalid>)/,
);
/** Where people begin when they leave out the top of `kubectl describe`. */
export const EXCERPT_START = startOf(
  /Name:[^\S\n]+[a-z0-9][a-z0-9.-]*[^\S\n]*(?:\n|$)/,
  /(?:Namespace|Node|Start Time):[^\S\n]+\S/,
  /Status:\s+(?:Pending|Running|Succeeded|Failed|Unknown|Terminating)\s/,
  /(?:Init\s)?Containers:\s*\n/,
  /[a-z0-9-]+:\s+(?:Container ID|Image):/,
  /(?:Last )?State:\s+(?:Waiting|Running|Terminated)\s/,
  /Conditions:\s+Type\s+Status\s*\n/,
);

/** The head of a table whose rows can be read. */
export const TABLE_HEAD = startOf(
  /(?:EVENT\s+)?(?:NAMESPACE[↑↓]?\s+)?NAME[↑↓]?\s+(?:PF\s+)?READY[↑↓]?\s+STATUS[↑↓]?\s+RESTARTS/,
  /(?:NAMESPACE\s+)?LAST SEEN\s+TYPE\s+REASON\s+OBJECT/,
);

export const TABLE = startOf(
  /(?:NAME|NAMESPACE|LAST SEEN)[ \t]+[A-Z]{3}/,
  /(?:[\w./-]{1,300}[ \t]+){1,2}\d+\/\d+[ \t]+[A-Z]/,
);

/** What people pass by mistake. */
export const MISTAKES: [RegExp, string, string][] = [
  [TABLE, 'a kubectl table', `Only whole rows of kubectl get pods and get events are read. ${SAVE_AGAIN}`],
  [/^No resources found/, 'the message that kubectl found no resources', 'Check the namespace.'],
  [
    startOf(/error: |Error from server|Unable to connect|The connection to the server|[EW]\d{4} \d\d:/),
    'an error from kubectl',
    `Fix that, and keep stderr out of the file. ${SAVE_AGAIN}`,
  ],
  [/^<(?:!doctype|html|\?xml)/i, 'HTML or XML', 'Save the raw file in place of the web page.'],
  [/^map\[\w+:/, "Go's notation for a map", SAVE_AGAIN],
];
