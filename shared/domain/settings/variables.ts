import { UsageError } from '../../lib/errors.ts';

export type Variables = Readonly<Record<string, string | undefined>>;

/** Fills in each `${NAME}`. A secret mounted from a file often ends in a newline, which is dropped. */
export const expandVariables = (text: string, variables: Variables): string =>
  text.replace(/\$\{(\w+)\}/g, (_, name: string) => {
    const value = variables[name];
    if (typeof value !== 'string' || value.trim() === '')
      throw new UsageError(`the variable ${name} is not set`);
    return value.trim();
  });
