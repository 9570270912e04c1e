import { ClientError, LeaseBrokenError, ProblemError, UnreachableError } from '../client/index.ts';
import { messageOf, UsageError } from '../shared/lib/errors.ts';
import { printError } from './output/terminal.ts';
import { summaryWithHint } from './output/verdict.ts';

export const EXIT = { failure: 1, usage: 2, unavailable: 69, leaseBroken: 75, timeout: 124 } as const;

const NO_POD_CODES = ['pod-not-found', 'pod-not-in-pool', 'pod-dead'];

/** Says what went wrong, and returns the exit code. A stack trace is shown only on request. */
export function report(error: unknown): number {
  if (error instanceof LeaseBrokenError) {
    printError(summaryWithHint(error.verdict, error.message));
    return EXIT.leaseBroken;
  }
  if (error instanceof UnreachableError) {
    printError(`${error.message}. Start it with "podvigil serve", or point --url or PODVIGIL_URL at it.`);
    return EXIT.unavailable;
  }
  if (error instanceof ProblemError) {
    printError(
      error.code === 'unauthorized'
        ? `the service refused: ${error.message} The command takes its token from PODVIGIL_TOKEN or PODVIGIL_TOKEN_FILE.`
        : error.message,
    );
    return error.problem.status >= 500 || NO_POD_CODES.includes(error.code) ? EXIT.unavailable : EXIT.usage;
  }
  const isUsageError = error instanceof UsageError || error instanceof ClientError;
  printError(
    !isUsageError && process.env.PODVIGIL_DEBUG && error instanceof Error
      ? String(error.stack)
      : messageOf(error),
  );
  return isUsageError ? EXIT.usage : EXIT.failure;
}
