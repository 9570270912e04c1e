import type { LogAbsence, PodDetail, Verdict } from '../../shared/contract.ts';
import { oneLine, plainText } from '../../shared/lib/text.ts';
import { HOUR } from '../../shared/lib/time.ts';
import { api } from '../api.ts';
import { type Content, h, type View } from '../dom.ts';
import { type Address, overviewHref, podHref, poolHref } from '../route.ts';
import { headline } from './headline.ts';
import { loaded } from './loaded.ts';
import {
  causeBadge,
  code,
  columns,
  empty,
  facts,
  link,
  note,
  notice,
  panel,
  rows,
  separated,
  stateBadge,
} from './parts.ts';
import { jobPageOf, podRow, whoseWork } from './pod-row.ts';
import { decision } from './reaper.ts';
import { localTime, relativeTime, sentence } from './time.ts';

const NO_LOG: Record<LogAbsence, string> = {
  'no-failure':
    'A log is saved when a container fails or crashes while its pod exists, which was not seen here.',
  off: 'Its pool saves no logs, since it sets logTail to 0.',
  forbidden: 'This token may not read logs.',
  pending: 'The log is being fetched.',
  unavailable: 'The log was empty, or could not be fetched from the node.',
};

const yesOrNo = (value: boolean) => (value ? 'yes' : 'no');
const hasLeft = ({ pool, state }: Verdict) => pool === null && state !== 'gone';

/** Whoever comes by name to see why a pod died may be looking at its healthy replacement, or the reverse. */
function namesakeNotice({ state, namesakes = [] }: PodDetail, now: number): Content {
  const [other] = namesakes;
  if (!other) return null;
  const [title, isNews] =
    other.state === 'gone'
      ? ['Another pod of this name has just gone.', state !== 'gone' && now - Date.parse(other.since) < HOUR]
      : ['Another pod has this name now.', true];
  return isNews && notice('warn', title, sentence(other.summary), ' ', link(podHref(other), 'See that pod'));
}

const verdict = (pod: PodDetail, now: number) =>
  headline(
    pod,
    [stateBadge(pod.state), pod.cause && causeBadge(pod.cause.kind), relativeTime(pod.since, now)],
    note(whoseWork(pod)),
    pod.lastKnown && note('Last known: ', sentence(pod.lastKnown)),
    pod.risk && notice('warn', 'At risk.', sentence(pod.risk.message)),
  );

function timeline({ history }: PodDetail, now: number): View {
  const steps = history.map(({ at, state, cause, summary }) =>
    h(
      'li',
      {},
      h(
        'div',
        { class: 'lead' },
        stateBadge(state),
        cause && causeBadge(cause.kind),
        h('span', { class: 'trail' }, separated([localTime(at), relativeTime(at, now)])),
      ),
      h('p', {}, sentence(summary)),
    ),
  );
  return panel('Timeline', 'oldest first', h('ol', { class: 'timeline' }, steps));
}

const savedLog = ({ logTail, logLine, logAbsence }: PodDetail) =>
  panel(
    'Saved log',
    logTail && 'its last lines',
    logLine && h('p', {}, 'Log says: ', code(oneLine(logLine))),
    logTail
      ? h('div', { class: 'log', tabindex: 0 }, h('pre', {}, plainText(logTail)))
      : note(NO_LOG[logAbsence ?? 'unavailable']),
  );

function details(pod: PodDetail, now: number): View {
  const { owner, requests, cause } = pod;
  const [ownerName, jobPage] = [owner && `${owner.kind} ${owner.name}`, jobPageOf(pod)];
  return panel(
    'Details',
    null,
    facts({
      Work: pod.work,
      Pool: pod.pool && link(poolHref(pod.pool), pod.pool),
      Node: pod.node && link(overviewHref({ node: pod.node }), pod.node),
      IP: pod.ip,
      Port: pod.port,
      Owner: ownerName && jobPage ? link(jobPage, ownerName) : ownerName,
      Team: pod.team,
      Project: pod.job?.project,
      User: pod.job?.user,
      Image: pod.image,
      GPUs: requests?.gpu || null,
      Started: pod.startedAt && localTime(pod.startedAt),
      Restarts: pod.restarts,
      'Takes new work': yesOrNo(pod.selectable),
      Stopped: yesOrNo(pod.stopped),
      'Worth a retry': cause && cause.kind !== 'completed' && yesOrNo(pod.retryable),
      'Re-run': pod.rerun?.url ? link(pod.rerun.url, pod.rerun.reason) : pod.rerun?.reason,
      Deadline: pod.deadline && relativeTime(pod.deadline, now),
      'Caused by': cause?.by,
      'Failed peer':
        cause?.peer && link(podHref({ ...cause.peer, namespace: pod.namespace }), cause.peer.name),
      Reason: cause?.reason,
      Message: cause?.message ? h('pre', {}, plainText(cause.message)) : null,
      Container: cause?.container,
      'Exit code': cause?.exitCode,
      UID: code(oneLine(pod.uid)),
      Labels: Object.entries(pod.labels).map(([name, value]) => [code(oneLine(`${name}=${value}`)), ' ']),
    }),
  );
}

/** The reaper has nothing to decide about a pod that went by other hands, or left its pool. */
const reaping = ({ reap, state, pool }: PodDetail, now: number) =>
  (reap.decision === 'reaped' || (state !== 'gone' && pool !== null)) &&
  panel('Reaper', decision(reap, now), h('p', {}, sentence(reap.reason)));

const namesakes = ({ namesakes = [] }: PodDetail, now: number) =>
  namesakes.length > 0 &&
  panel(
    'Other pods of this name',
    'the latest, newest first',
    rows(namesakes.map((pod) => podRow(pod, now))),
  );

export function podPage(address: Address, now: number): Content {
  const feed = api.pod(address);
  if (feed.failure?.status === 404)
    return empty(
      `No record of ${oneLine(`${address.namespace}/${address.name}`)}`,
      'It was never in a pool, has not been seen yet, or has been gone for longer than history is kept. ',
      address.uid && link(podHref({ ...address, uid: undefined }), 'Look for another pod of this name'),
    );
  return loaded(feed, (pod) => [
    hasLeft(pod) &&
      notice(
        'warn',
        'This pod has left its pool.',
        'podvigil no longer follows it, and shows it as it was last seen.',
      ),
    namesakeNotice(pod, now),
    verdict(pod, now),
    columns([timeline(pod, now), savedLog(pod), namesakes(pod, now)], [details(pod, now), reaping(pod, now)]),
  ]);
}
