/** The dashboard's files, by URL path. */
export type Assets = Record<string, { type: string; body: string }>;
