import type { Verdict } from '../../../shared/contract.ts';
import { jobKeyOf } from '../../../shared/domain/runners/all.ts';
import { chunks } from '../../../shared/lib/concurrency.ts';
import { compareText } from '../../../shared/lib/text.ts';
import { sortableTime } from '../../../shared/ports/table.ts';
import type { Query } from '../../../shared/store/query.ts';
import type { Store } from '../../../shared/store/store.ts';

const READ_AT_ONCE = 200;

/** The pods of the job whose page this is, newest first. A fragment may name one job of a build's page. */
export const podsOfJob = ({ links, pods }: Store, url: string): Pick<Query<Verdict>, 'scan'> => ({
  async *scan(after) {
    const [key, { hash }] = [jobKeyOf(url), new URL(url)];
    const linked: { id: string; cursor: string }[] = [];
    for await (const { uid, createdAt } of links.of(key))
      linked.push({ id: uid, cursor: `${sortableTime(createdAt)} ${uid}` });
    linked.sort((a, b) => compareText(b.cursor, a.cursor));

    async function* read(rows: typeof linked) {
      for (const some of chunks(rows, READ_AT_ONCE)) {
        const records = await pods.getEach(some.map(({ id }) => id));
        for (const row of some) {
          const { jobKey, verdict } = records.get(row.id) ?? {};
          if (verdict && jobKey === key) yield { ...row, value: verdict };
        }
      }
    }
    let fragment = '';
    for await (const { value } of read(hash ? linked : []))
      if (value.job?.url?.endsWith(hash)) {
        fragment = hash;
        break;
      }
    for await (const row of read(linked.filter(({ cursor }) => !after || cursor < after)))
      if (row.value.job?.url?.endsWith(fragment)) yield row;
  },
});
