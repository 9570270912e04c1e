import { messageOf } from '../../../../shared/lib/errors.ts';
import { type Finding, fail, warn } from '../check.ts';

/** What the checks of a stack share in calling AWS. */

export const isNamed = (error: unknown, name: RegExp): boolean =>
  error instanceof Error && name.test(error.name);

export const orMissing = <T>(call: Promise<T>): Promise<T | undefined> =>
  call.catch((error) =>
    isNamed(error, /^(ResourceNotFoundException|QueueDoesNotExist)$/) ? undefined : Promise.reject(error),
  );

/** A right that the caller lacks says nothing against the stack. */
export const cannotCheck = (error: unknown): Finding =>
  isNamed(error, /AccessDenied/)
    ? warn(`not checked: ${messageOf(error)}`, 'Run doctor with credentials that have that right.')
    : fail(
        `cannot check: ${messageOf(error)}`,
        'Check AWS_REGION, the credentials and the network, and run it again.',
      );
