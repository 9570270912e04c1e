export const LOG_LEVELS = ['debug', 'info', 'warn', 'error'] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

type Fields = Record<string, string | number | boolean | null | undefined>;

/** Fields are scalars and an error is only its message, so no request, URL or header is logged by accident. */
export type Log = Record<LogLevel, (message: string, fields?: Fields, error?: unknown) => void>;
