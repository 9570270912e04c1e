import { UsageError } from '../shared/lib/errors.ts';
import type { BackendAdapter } from '../shared/ports/backend.ts';
import type { Table } from '../shared/ports/table.ts';

/** Each backend's libraries are loaded only when it is the one in use. */
export const ADAPTERS = {
  embedded: () => import('../shared/adapters/embedded/backend.ts'),
  aws: () => import('../shared/adapters/aws/hosted.ts'),
  postgres: () => import('../shared/adapters/postgres/backend.ts'),
} satisfies Record<string, () => Promise<BackendAdapter>>;

export interface BackendFlags {
  backend: keyof typeof ADAPTERS;
  data?: string;
}

/** Lends a backend's table alone. */
export async function withTable<T>(
  { backend, data }: BackendFlags,
  use: 'read' | 'write',
  work: (table: Table) => Promise<T>,
): Promise<T> {
  if (backend !== 'embedded' && data !== undefined)
    throw new UsageError(`--data is for the embedded backend, not for ${backend}.`);
  const table = await (await ADAPTERS[backend]()).openTable({ data, variables: process.env }, use);
  return work(table).finally(() => table.close());
}
