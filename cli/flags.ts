import { type Command, InvalidArgumentError, Option } from 'commander';
import { DEFAULT_URL } from '../client/connection.ts';
import { Client } from '../client/index.ts';
import { STRATEGIES } from '../shared/contract.ts';
import { DURATION_HELP, parseDuration, parseTime } from '../shared/lib/time.ts';
import { print, printJson, printStatus } from './output/terminal.ts';

/** The flags and helpers that the commands share. */

const parser =
  <T>(read: (text: string) => T | undefined, expected: string) =>
  (text: string): T => {
    const value = read(text);
    if (value === undefined) throw new InvalidArgumentError(`Expected ${expected}.`);
    return value;
  };

export const asDuration = parser(parseDuration, DURATION_HELP);
export const asTime = parser(parseTime, 'a time in ISO 8601 with its zone, such as 2026-03-01T10:00:00Z');
export const asNumber = (min: number, max = 1_000_000) =>
  parser(
    (text) => (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max ? Number(text) : undefined),
    `a whole number from ${min} to ${max}`,
  );

export interface ClientFlags {
  url?: string;
  output?: 'json' | 'text';
}

export interface PodFilterFlags {
  namespace?: string;
  selector?: string;
}

export const subcommand = (
  parent: Command,
  usage: string,
  description: string,
  examples: string[],
): Command =>
  parent
    .command(usage)
    .description(description)
    .addHelpText('after', `\nExamples:\n${examples.map((example) => `  ${example}`).join('\n')}`);

export const withUrl = (command: Command): Command =>
  command.option('--url <url>', `the service (default: $PODVIGIL_URL or ${DEFAULT_URL})`);

export const withOutput = (command: Command): Command =>
  command.addOption(new Option('-o, --output <format>', 'how to print').choices(['text', 'json']));

export const clientCommand = (...details: Parameters<typeof subcommand>): Command =>
  withOutput(withUrl(subcommand(...details)));

export const withPodFilter = (command: Command): Command =>
  command
    .option('-n, --namespace <namespace>', 'only pods in this namespace')
    .option('-l, --selector <selector>', 'only pods with these labels');

export interface ListFlags extends ClientFlags, PodFilterFlags {
  pool?: string;
  state?: string;
  cause?: string;
  node?: string;
}

export const withListFilters = (command: Command) =>
  withPodFilter(command)
    .option('--pool <pool>', 'only this pool')
    .option('--state <states>', 'only these states, with commas between')
    .option('--cause <causes>', 'only these causes')
    .option('--node <node>', 'only pods on this node');

export const filtersIn = ({ namespace, selector, state, cause, node }: ListFlags) => ({
  namespace,
  selector,
  state,
  cause,
  node,
});

export const withPickFlags = (command: Command): Command =>
  withPodFilter(command)
    .requiredOption('--pool <pool>', 'the pool to pick from')
    .option('--key <key>', 'the same key gets the same pod, for as long as it lives')
    .addOption(
      new Option('--strategy <strategy>', 'default: sticky with a key, else random').choices(STRATEGIES),
    )
    .option('--exclude <names>', 'pods to pass over, with commas between', (text) => text.split(','))
    .option('--wait <duration>', 'how long to wait for a pod to be had', asDuration);

export const clientFor = ({ url }: ClientFlags): Client => new Client({ url });

/** Prints the data as JSON if that was asked for, and otherwise the text; `empty` goes to stderr in place of no text. */
export function show({ output }: ClientFlags, data: unknown, text: () => string | false, empty = ''): void {
  if (output === 'json') {
    printJson(data);
    return;
  }
  const shown = text();
  if (shown) print(shown);
  else printStatus(empty);
}

/** Follows a listing's cursor to its end, or to `max` items. */
export async function fetchAll<Item>(
  client: Client,
  path: string,
  field: string,
  input: Record<string, string | undefined>,
  max = Infinity,
): Promise<Item[]> {
  const items: Item[] = [];
  let cursor: string | null = null;
  do {
    const page: Record<string, Item[]> & { cursor: string | null } = await client.request('GET', path, {
      input: { ...input, cursor, limit: Math.min(1000, max - items.length) },
    });
    items.push(...(page[field] ?? []));
    cursor = page.cursor;
  } while (cursor && items.length < max);
  return items;
}
