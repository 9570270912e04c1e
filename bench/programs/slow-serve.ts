import { LmdbTable } from '../../shared/adapters/embedded/lmdb-table.ts';
import { sleep } from '../../shared/lib/time.ts';

/** The CLI, on a table that takes one write every 2 ms. */

const { put } = LmdbTable.prototype;
let turn = Promise.resolve();
LmdbTable.prototype.put = async function (item) {
  turn = turn.then(() => sleep(2));
  await turn;
  return put.call(this, item);
};
await import('../../cli/main.ts');
