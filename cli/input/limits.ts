import { UsageError } from '../../shared/errors.ts';

const MIB = 1024 * 1024;

export const MOST_BYTES = 1024 * MIB;
/** etcd stores no object over 1.5 MiB, so this leaves room for any indentation. */
export const LONGEST_OBJECT = 16 * MIB;
export const DEEPEST = 100;
export const MOST_ALIASES = 1000;

export const SAVE_AGAIN = 'To save a fresh one: kubectl get pods,events,nodes -o json';

/** What is wrong with an input. It never quotes the input, which may hold secrets or terminal codes. */
export class InputError extends UsageError {}

export const tooLarge = () =>
  new InputError(`is over the limit of ${MOST_BYTES / MIB} MiB. Save one namespace at a time.`);

export const tooLong = (line: number) =>
  new InputError(
    `has an object at line ${line} that is over the limit of ${LONGEST_OBJECT / MIB} MiB. ${SAVE_AGAIN}`,
  );

export const tooDeep = (line: number) =>
  new InputError(`is nested deeper than the limit of ${DEEPEST} levels at line ${line}. ${SAVE_AGAIN}`);

export const cutOff = (line: number) =>
  new InputError(`is cut off: what begins at line ${line} never ends. ${SAVE_AGAIN}`);
