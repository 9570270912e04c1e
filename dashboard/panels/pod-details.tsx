import type { PodDetail } from '../../shared/contract.ts';
import { oneLine, plainText } from '../../shared/lib/text.ts';
import { Ago } from '../parts/ago.tsx';
import { Facts, Panel } from '../parts/layout.tsx';
import { jobHrefOf } from '../parts/pod-row.tsx';
import { localTime, sentence } from '../parts/text.ts';
import { pageHref } from '../route.ts';
import { ReapTime } from './reaper.tsx';

export function PodDetails({ pod }: { pod: PodDetail }) {
  const { owner, cause, reap, pool, node, state } = pod;
  return (
    <Panel title="The pod">
      <Facts
        of={{
          Pool: pool && <a href={pageHref('pool', pool)}>{pool}</a>,
          Node: node && <a href={pageHref('node', node)}>{oneLine(node)}</a>,
          Owner: owner && <a href={jobHrefOf(pod)}>{oneLine(`${owner.kind} ${owner.name}`)}</a>,
          Team: pod.team,
          User: pod.job?.user,
          Image: pod.image,
          GPUs: pod.requests?.gpu || null,
          IP: pod.ip,
          Port: pod.port,
          Started: pod.startedAt && localTime(pod.startedAt),
          'Last known': pod.lastKnown && sentence(pod.lastKnown),
          Restarts: pod.restarts,
          'Takes new work': pod.free ? 'yes' : pod.selectable ? 'no, it is fully leased' : 'no',
          Stopped: pod.stopped ? 'yes' : 'no',
          Deadline: pod.deadline && <Ago at={pod.deadline} />,
          'Caused by': cause?.by,
          Reason: cause?.reason,
          Message: cause?.message && <pre>{plainText(cause.message)}</pre>,
          Container: cause?.container,
          'Exit code': cause?.exitCode,
          // It has nothing to decide about a pod that went by other hands, or left its pool.
          Reaper: (reap.decision === 'reaped' || (state !== 'gone' && pool)) && (
            <>
              <ReapTime reap={reap} pool={pool} /> {sentence(reap.reason)}
            </>
          ),
          UID: <code>{oneLine(pod.uid)}</code>,
          Labels: Object.entries(pod.labels).map(([name, value]) => [
            <code key={name}>{oneLine(`${name}=${value}`)}</code>,
            ' ',
          ]),
        }}
      />
    </Panel>
  );
}
