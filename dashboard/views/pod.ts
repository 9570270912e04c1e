import type { PodDetail } from '../../shared/contract.ts';
import { oneLine, plainText } from '../../shared/lib/text.ts';
import { api } from '../api.ts';
import { type Content, h, type View } from '../dom.ts';
import { overviewHref, type PodAddress } from '../route.ts';
import { causeBadge, code, empty, loaded, note, notice, panel, relativeTime, stateBadge } from './parts.ts';
import { decision } from './reaper.ts';

const yesOrNo = (value: boolean) => (value ? 'yes' : 'no');

/** Leaves out what has no value. */
const facts = (entries: Record<string, Content | number>) =>
  h(
    'dl',
    { class: 'facts' },
    Object.entries(entries).map(([label, value]) => {
      if (value === null || value === undefined) return null;
      const content = typeof value === 'object' ? value : oneLine(`${value}`);
      return h('div', {}, h('dt', {}, label), h('dd', {}, content));
    }),
  );

const headline = (pod: PodDetail, now: number) =>
  h(
    'section',
    { class: 'panel headline', 'data-state': pod.state, 'aria-label': 'Verdict' },
    h('h1', {}, h('span', {}, `${oneLine(pod.namespace)}/`), oneLine(pod.name)),
    h(
      'p',
      { class: 'lead' },
      stateBadge(pod.state),
      pod.cause && causeBadge(pod.cause.kind),
      relativeTime(pod.since, now),
    ),
    h('p', { class: 'summary' }, oneLine(pod.summary)),
    pod.lastKnown && note('Last known: ', oneLine(pod.lastKnown)),
    pod.risk && notice('warn', 'At risk.', oneLine(pod.risk.message)),
    pod.hint && h('p', { class: 'hint' }, h('strong', {}, 'Hint'), ' ', oneLine(pod.hint)),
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
        h('span', { class: 'trail' }, `${new Date(at).toLocaleTimeString()}, `, relativeTime(at, now)),
      ),
      h('p', {}, oneLine(summary)),
    ),
  );
  return panel('Timeline', 'oldest first', h('ol', { class: 'timeline' }, steps));
}

const savedLog = ({ logTail }: PodDetail) =>
  panel(
    'Saved log',
    logTail && 'its last lines',
    logTail
      ? h('pre', { tabindex: 0 }, plainText(logTail))
      : empty('No log to show', 'One is saved when a pod fails. The client token may not read it.'),
  );

const details = (pod: PodDetail, now: number) =>
  panel(
    'Details',
    null,
    facts({
      Pool: pod.pool && h('a', { href: overviewHref({ pool: pod.pool }) }, pod.pool),
      Node: pod.node,
      IP: pod.ip,
      Port: pod.port,
      Owner: pod.owner && `${pod.owner.kind} ${pod.owner.name}`,
      Restarts: pod.restarts,
      'Takes new work': yesOrNo(pod.selectable),
      Stopped: yesOrNo(pod.stopped),
      'Worth a retry': pod.cause && yesOrNo(pod.retryable),
      Deadline: pod.deadline && relativeTime(pod.deadline, now),
      'Caused by': pod.cause?.by,
      Reason: pod.cause?.reason,
      Message: pod.cause?.message,
      Container: pod.cause?.container,
      'Exit code': pod.cause?.exitCode,
      UID: code(oneLine(pod.uid)),
      Labels: Object.entries(pod.labels).map(([name, value]) => [code(oneLine(`${name}=${value}`)), ' ']),
    }),
  );

export function podPage(address: PodAddress, now: number): Content {
  const feed = api.pod(address);
  if (feed.failure?.status === 404)
    return empty(
      `No record of ${oneLine(`${address.namespace}/${address.name}`)}`,
      'It is in no pool, has not been seen yet, or has been gone for longer than history is kept.',
    );
  return loaded(feed, (pod) => [
    headline(pod, now),
    h(
      'div',
      { class: 'columns' },
      h('div', {}, timeline(pod, now), savedLog(pod)),
      h(
        'div',
        {},
        details(pod, now),
        panel('Reaper', decision(pod.reap, now), h('p', {}, oneLine(pod.reap.reason))),
      ),
    ),
  ]);
}
