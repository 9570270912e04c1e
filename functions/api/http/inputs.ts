import * as z from 'zod';
import {
  CAUSE_KINDS,
  LONGEST_WAIT_MS,
  REAP_DECISIONS,
  STATES,
  STRATEGIES,
} from '../../../shared/contract.ts';
import { matches, parseSelector, type Selector } from '../../../shared/domain/labels/selector.ts';
import type { PodPlacement } from '../../../shared/domain/records/pod.ts';
import type { PodName } from '../../../shared/domain/snapshots/types.ts';
import { duration } from '../../../shared/lib/duration-schema.ts';
import { messageOf } from '../../../shared/lib/errors.ts';
import { tryParseJson } from '../../../shared/lib/json.ts';
import { oneLine, truncate } from '../../../shared/lib/text.ts';
import { MINUTE, parseDuration, parseTime, SECOND } from '../../../shared/lib/time.ts';
import { ApiError } from './problem.ts';

/** The parameters that several routes share. */

const NAME = '[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?';

/** Text that `read` must make sense of. It returns undefined, or throws, if it cannot. */
const readAs = <T>(read: (text: string) => T | undefined, expected: string) =>
  z
    .string()
    .max(4096)
    .transform((text, context) => {
      let message = `expected ${expected}`;
      try {
        const value = read(text);
        if (value !== undefined) return value;
      } catch (error) {
        message = messageOf(error);
      }
      context.issues.push({ code: 'custom', input: text, message });
      return z.NEVER;
    })
    .describe(`${expected[0]?.toUpperCase()}${expected.slice(1)}.`);

const someOf = <T extends string>(names: readonly T[]) =>
  readAs(
    (text) => {
      const chosen = text.split(',').map((word) => names.find((each) => each === word.trim()));
      return chosen.every((each) => each !== undefined) ? chosen : undefined;
    },
    `one or more, with commas between, of ${names.join(', ')}`,
  );

/** Opaque to the client, and checked like any other input. `route` also seals a cursor. */
export const token = <T>(schema: z.ZodType<T>) =>
  readAs(
    (text) => schema.safeParse(tryParseJson(Buffer.from(text, 'base64url').toString())).data,
    'a value taken from an earlier answer',
  );

export const toToken = (value: unknown): string => Buffer.from(JSON.stringify(value)).toString('base64url');

export const name = z.string().regex(new RegExp(`^${NAME}$`), 'expected a Kubernetes name');
export const podName = z
  .string()
  .regex(new RegExp(`^(${NAME}/)?${NAME}$`), 'expected NAME or NAMESPACE/NAME');
export const uid = z.string().regex(/^[\w-]{1,64}$/, 'expected a UID');
export const ticket = z.string().regex(/^[0-9a-f]{24}$/, 'expected a ticket from an earlier answer');
export const states = someOf(STATES);
export const causes = someOf(CAUSE_KINDS);
export const decisions = someOf(REAP_DECISIONS);
export const flag = z.stringbool({ error: 'expected true or false' });
/** A "+" that was not escaped arrives as a space. */
const timeIn = (text: string) => parseTime(text.replace(/ (\d\d:?\d\d)$/, '+$1'));
export const time = readAs(timeIn, 'a time in ISO 8601, such as 2026-03-01T10:00:00Z');
export const since = readAs((text) => {
  const [ago, at] = [parseDuration(text), timeIn(text)];
  return ago === undefined && at === undefined ? undefined : (now: number) => at ?? now - (ago ?? 0);
}, 'a time in ISO 8601, or a duration such as 1h');
export const wholeNumber = (most: number) =>
  z.coerce.number<string | number>({ error: 'expected a number' }).int().min(1).max(most);
export const limit = wholeNumber(1000).default(100);
export const waitTime = duration
  .transform((ms) => Math.min(ms, LONGEST_WAIT_MS))
  .describe('How long to wait; one request waits 25s at most.');
export const cursor = token(
  z.strictObject({ part: z.int().min(0), after: z.string().max(800).optional() }),
).optional();

export const search = z.string().trim().toLowerCase().max(320).optional();

/** kubectl prints `pod/NAME` and `job.batch/NAME`, though a namespace may be called `pod` too. */
export const isFound = (text: string | undefined, { namespace, name }: PodName, job = ''): boolean =>
  !text ||
  `${namespace}/${name}`.includes(text) ||
  job.toLowerCase().includes(text) ||
  name.includes(text.replace(/^(po|pods?|jobs?(\.batch)?)\//, ''));

export const narrowing = {
  namespace: name.optional(),
  selector: readAs(parseSelector, 'a label selector').optional(),
};

export const picking = {
  ...narrowing,
  strategy: z.enum(STRATEGIES).optional().describe('sticky if there is a key, and otherwise random.'),
  key: z.string().max(1024).optional(),
  exclude: z
    .union([z.string(), z.array(z.string())])
    .transform((names) =>
      [names]
        .flat()
        .flatMap((each) => each.split(','))
        .map((each) => each.trim()),
    )
    .optional()
    .describe('Pods to pass over, with commas between.'),
  wait: waitTime.default(0),
  ticket: ticket.optional().describe('From an earlier refusal, to keep its place in line.'),
  reuseTicket: z
    .union([z.boolean(), z.stringbool()])
    .optional()
    .describe('The ticket gets its place back even if it was served, as when its pod proved useless.'),
  ticketTtl: duration
    .refine((ms) => ms <= 5 * MINUTE, 'expected 5m at most')
    .default(5 * SECOND)
    .describe('How long a freed slot is kept for the ticket after a refusal: 5s by default.'),
  holder: z
    .string()
    .transform((text) => truncate(oneLine(text), 200))
    .optional()
    .describe('Free text, for listings.'),
  confirm: z
    .union([z.boolean(), z.stringbool()], { error: 'expected true or false' })
    .default(true)
    .describe('Whether to read the pod live before answering.'),
};

/** The namespaces that a request may reach. */
export interface Reach {
  /** Undefined for all. */
  namespaces: readonly string[] | undefined;
}

export interface Narrowing extends Reach {
  namespace?: string;
  selector?: Selector;
  node?: string;
}

export const isInReach = (namespaces: Reach['namespaces'], namespace: string): boolean =>
  !namespaces || namespaces.includes(namespace);

export const isWithin = ({ namespace, namespaces, selector, node }: Narrowing, pod: PodPlacement): boolean =>
  isInReach(namespaces, pod.namespace) &&
  (!namespace || pod.namespace === namespace) &&
  (!node || pod.node === node) &&
  (!selector || matches(selector, pod.labels));

const podPath = z.object({ namespace: name, name });

export function podInPath(params: Record<string, string | undefined>): PodName {
  const parsed = podPath.safeParse(params);
  if (parsed.success) return parsed.data;
  throw new ApiError(
    'invalid-request',
    'The path must hold a namespace and a name: lower-case letters, digits, "-" and ".".',
  );
}
