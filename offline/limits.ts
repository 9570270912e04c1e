import { UsageError } from '../shared/lib/errors.ts';

const MIB = 1024 * 1024;

/** The input is held as one string, and Node's longest is a little under 512 MiB. */
export const MAX_BYTES = 500 * MIB;
/** etcd stores no object over 1.5 MiB, so this leaves room for any indentation. */
export const MAX_OBJECT_LENGTH = 16 * MIB;
export const MAX_DEPTH = 100;

export const SAVE_AGAIN = 'To save a fresh one: kubectl get pods,events,nodes -o json';

/** What is wrong with an input. It never quotes the input, which may hold secrets or terminal codes. */
export class InputError extends UsageError {}

export const tooLarge = () =>
  new InputError(`is over the limit of ${MAX_BYTES / MIB} MiB. Save one namespace at a time.`);

export const tooLong = (line: number) =>
  new InputError(
    `has an object at line ${line} that is over the limit of ${MAX_OBJECT_LENGTH / MIB} MiB. ${SAVE_AGAIN}`,
  );

export const overLimit = (limit: string, line: number) =>
  new InputError(`is over the limit of ${limit} at line ${line}. ${SAVE_AGAIN}`);

export const tooDeep = (line: number) => overLimit(`${MAX_DEPTH} levels of nesting`, line);

export const cutOff = (line: number) =>
  new InputError(`is cut off: what begins at line ${line} never ends. ${SAVE_AGAIN}`);
