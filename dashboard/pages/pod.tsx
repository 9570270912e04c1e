import type { PodDetail } from '../../shared/contract.ts';
import { oneLine } from '../../shared/lib/text.ts';
import { HOUR } from '../../shared/lib/time.ts';
import { api } from '../api.ts';
import { PodDetails } from '../panels/pod-details.tsx';
import { SavedLog } from '../panels/saved-log.tsx';
import { Timeline } from '../panels/timeline.tsx';
import { Ago, now } from '../parts/ago.tsx';
import { CauseBadge, StateBadge, WorkTag } from '../parts/badges.tsx';
import { Columns, Empty, Facts, Notice, Panel, Rows } from '../parts/layout.tsx';
import { Loaded } from '../parts/loaded.tsx';
import { fullName, PodRow, titleOf, Whose } from '../parts/pod-row.tsx';
import { localTime, sentence } from '../parts/text.ts';
import { type Address, podHref } from '../route.ts';
import { RerunWords } from './reruns.tsx';

/** The page that alerts and CI comments link to. It opens with what the job's owner needs. */

const isCutShort = ({ work }: PodDetail) => work === 'interrupted' || work === 'not-started';

function whoseFault(pod: PodDetail) {
  const { work, retryable, cause, namespace } = pod;
  if (cause?.peer)
    return (
      <>
        Pod <a href={podHref({ ...cause.peer, namespace })}>{oneLine(cause.peer.name)}</a> failed first.
      </>
    );
  if (work === 'failed') return "The job's own. Running it again unchanged is unlikely to help.";
  if (work === 'unknown' || (isCutShort(pod) && cause?.kind === 'unknown')) return 'That is not known.';
  if (!isCutShort(pod)) return null;
  return retryable
    ? "The platform's. The same job may well succeed on another pod."
    : 'It lies in how the job is set up: the same would happen on another pod.';
}

function Answer({ pod }: { pod: PodDetail }) {
  const { state, rerun, logLine, risk, oomKills, hint } = pod;
  return (
    <section class="panel headline" data-state={state} aria-label="Verdict">
      <div>
        <h1>{titleOf(pod)}</h1>
        <p class="whose">
          <Whose pod={pod} />
        </p>
      </div>
      <p class="lead">
        <WorkTag work={pod.work} />
        <StateBadge state={state} />
        <CauseBadge kind={pod.cause?.kind} />
        <Ago at={pod.history.findLast((_, at, all) => all[at - 1]?.state !== state)?.at ?? pod.since} />
      </p>
      <p class="summary">{sentence(pod.summary)}</p>
      <Facts
        of={{
          'At risk': risk && sentence(risk.message),
          'Whose fault': whoseFault(pod),
          'Not the first':
            oomKills &&
            oomKills.count > 1 &&
            `This job has been killed ${oomKills.count} times at its limit of ${oomKills.limit}, since ${localTime(oomKills.since)}.`,
          'The log says': logLine && (
            <mark>
              <code>{oneLine(logLine)}</code>
            </mark>
          ),
          'Run again?': rerun ? <RerunWords rerun={rerun} /> : isCutShort(pod) && 'Not by podvigil.',
          'What to do': hint && sentence(hint),
        }}
      />
    </section>
  );
}

/** Whoever comes by name to see why a pod died may be looking at its healthy replacement, or the reverse. */
function Namesake({ pod: { state, namesakes: [other] = [] } }: { pod: PodDetail }) {
  if (!other) return null;
  const hasGone = other.state === 'gone';
  if (hasGone && (state === 'gone' || now() - Date.parse(other.since) > HOUR)) return null;
  return (
    <Notice title={hasGone ? 'Another pod of this name has just gone.' : 'Another pod has this name now.'}>
      {sentence(other.summary)} <a href={podHref(other)}>See that pod</a>
    </Notice>
  );
}

export function PodPage({ address, uid }: { address: Address; uid: string | undefined }) {
  const feed = api.pod(address, uid);
  if (feed.failure?.status === 404)
    return (
      <Empty title={`No record of ${fullName(address)}`}>
        It was never in a pool, has not been seen yet, or has been gone for longer than history is kept.{' '}
        {uid && <a href={podHref(address)}>Look for another pod of this name</a>}
      </Empty>
    );
  return (
    <Loaded feed={feed}>
      {(pod) => (
        <>
          {pod.pool === null && pod.state !== 'gone' && (
            <Notice title="This pod has left its pool.">
              podvigil no longer follows it, and shows it as it was last seen.
            </Notice>
          )}
          <Namesake pod={pod} />
          <Answer pod={pod} />
          {pod.logTail && <SavedLog pod={pod} />}
          <Columns
            left={
              <>
                <Timeline history={pod.history} />
                {!pod.logTail && <SavedLog pod={pod} />}
                {pod.namesakes?.[0] && (
                  <Panel title="Other pods of this name" aside="the latest, newest first">
                    <Rows>
                      {pod.namesakes.map((each) => (
                        <PodRow key={each.uid} pod={each} />
                      ))}
                    </Rows>
                  </Panel>
                )}
              </>
            }
            right={<PodDetails pod={pod} />}
          />
        </>
      )}
    </Loaded>
  );
}
