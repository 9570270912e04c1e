import { Command, InvalidArgumentError, Option } from 'commander';
import { DURATION_HELP, parseDuration, parseTime } from '../shared/lib/time.ts';

/** Adds a set of flags that several commands share. */
export type FlagGroup = (command: CliCommand) => CliCommand;

/** A command with podvigil's habits: it throws in place of exiting, and its help ends with examples. */
export class CliCommand extends Command {
  constructor(usage: string, description: string) {
    const [name, ...args] = usage.split(' ');
    super(name);
    if (args.length > 0) this.arguments(args.join(' '));
    this.description(description).enablePositionalOptions().exitOverride();
    this.showHelpAfterError('Add --help to see how it is called.');
  }

  examples(...lines: string[]): this {
    return this.addHelpText('after', `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`);
  }

  with(...groups: FlagGroup[]): this {
    for (const add of groups) add(this);
    return this;
  }

  choice(flags: string, description: string, choices: readonly string[], fallback?: string): this {
    return this.addOption(new Option(flags, description).choices(choices).default(fallback));
  }

  duration(flags: string, description: string, fallback?: string): this {
    const option = new Option(flags, description).argParser(asDuration);
    return this.addOption(option.default(fallback && asDuration(fallback), fallback));
  }
}

const parser =
  <T>(read: (text: string) => T | undefined, expected: string) =>
  (text: string): T => {
    const value = read(text);
    if (value === undefined) throw new InvalidArgumentError(`Expected ${expected}.`);
    return value;
  };

const asDuration = parser(parseDuration, DURATION_HELP);

export const asTime = parser(parseTime, 'a time in ISO 8601 with its zone, such as 2026-03-01T10:00:00Z');

export const asNumber = (min: number, max = 1_000_000) =>
  parser(
    (text) => (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max ? Number(text) : undefined),
    `a whole number from ${min} to ${max}`,
  );
