import type { Verdict } from '../../shared/contract.ts';
import { oneLine } from '../../shared/lib/text.ts';
import { type Content, h, type View } from '../dom.ts';
import { jobHref, podHref } from '../route.ts';
import { causeBadge, glyph, link, row, separated } from './parts.ts';
import { relativeTime, sentence } from './time.ts';

/** A pod in a list, and whose work it does. */

/** The service checks the link too, but anyone who can make a pod wrote it. */
function outsideLink(text: string | null | undefined): Content {
  const url = text && URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) return null;
  return h('a', { href: url.href, target: '_blank', rel: 'noopener noreferrer' }, `${url.host} ↗`);
}

export const jobPageOf = ({ namespace, owner }: Verdict): string | undefined =>
  owner?.kind === 'Job' ? jobHref({ namespace, name: owner.name }) : undefined;

export function whoseWork(pod: Verdict): Content {
  const [name, page] = [pod.job?.name, jobPageOf(pod)];
  return separated([
    name && ['job ', page ? link(page, name) : oneLine(name)],
    // A team that is only the namespace is already in the pod's name.
    pod.team && pod.team !== pod.namespace && `team ${oneLine(pod.team)}`,
    outsideLink(pod.job?.url),
  ]);
}

/** A placeholder has no page of its own. */
export function podLink(pod: Verdict): View {
  const [name, href] = [`${pod.namespace}/${pod.name}`, pod.placeholder ? jobPageOf(pod) : podHref(pod)];
  return href ? link(href, name) : h('b', {}, oneLine(name));
}

export const podRow = (
  pod: Verdict,
  now: number,
  trail: Content = [`${pod.state} `, relativeTime(pod.since, now)],
  detail = pod.summary,
): View =>
  row(
    pod.uid,
    [glyph(pod.state), podLink(pod), pod.cause && causeBadge(pod.cause.kind)],
    trail,
    sentence(detail),
    whoseWork(pod),
  );
