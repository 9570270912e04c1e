export class PodvigilError extends Error {
  override name = this.constructor.name;
}

/** A wrong call, config or input file. The message names the cause and the fix; the CLI exits 2. */
export class UsageError extends PodvigilError {}

/** A stored record was written by a later release. */
export class NewerFormatError extends UsageError {}

/** The embedded table's file cannot be trusted. The message gives the remedy. */
export class DamagedDataError extends UsageError {}

/** A write was not stored for want of room. The backend has said so already, and carries on once there is some. */
export class DiskFullError extends PodvigilError {
  constructor() {
    super('the disk that holds the data folder is full, or cannot be written');
  }
}

/** The database is away. The backend has said so already, and carries on once it is back. */
export class UnavailableError extends PodvigilError {}

/** The API server refused a request, or (with no status) could not be reached. */
export class KubeError extends PodvigilError {
  readonly status: number | undefined;
  readonly retryAfterMs: number | undefined;

  constructor(message: string, status?: number, retryAfterMs?: number) {
    super(message);
    this.status = status;
    this.retryAfterMs = retryAfterMs;
  }
}

export const hasKubeStatus = (error: unknown, ...statuses: number[]): error is KubeError =>
  error instanceof KubeError && error.status !== undefined && statuses.includes(error.status);

/** Trying again cannot help, as when a record is too large to store. */
export class PermanentError extends PodvigilError {}

/** Other writers kept winning a compare-and-set. Try again. */
export class ContentionError extends PodvigilError {}

export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  // A refused connection to a name with two addresses has a code and no message.
  return error.message || ('code' in error ? String(error.code) : error.name);
}
