import type { ComponentChildren } from 'preact';
import type { Verdict } from '../../shared/contract.ts';
import { oneLine } from '../../shared/lib/text.ts';
import { href, pathOf, podHref } from '../route.ts';
import { Ago } from './ago.tsx';
import { CauseBadge, Glyph, WorkTag } from './badges.tsx';
import { Dotted, type Parent, Row } from './layout.tsx';
import { sentence } from './text.ts';

/** A pod in a list, led by its job. */

/** The service checks the address too, but anyone who can make a pod wrote it. So its host is always shown. */
export function OutsideLink({ to, children }: Parent & { to: string | null | undefined }) {
  const url = to && URL.canParse(to) ? new URL(to) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) return null;
  return (
    <a href={url.href} target="_blank" rel="noopener noreferrer">
      {children}
      {url.host} ↗
    </a>
  );
}

/** The Job that made this pod, and no later one of that name. */
export const jobHrefOf = ({ namespace, owner, uid }: Verdict): string | undefined =>
  owner?.kind === 'Job' ? href(`jobs/${pathOf({ namespace, name: owner.name })}`, { pod: uid }) : undefined;

export const fullName = ({ namespace, name }: Pick<Verdict, 'namespace' | 'name'>): string =>
  oneLine(`${namespace}/${name}`);

export const titleOf = (pod: Verdict): string => oneLine(pod.job?.name ?? '') || fullName(pod);

/** Whose work it is, and whatever its title leaves out. */
export const Whose = ({ pod }: { pod: Verdict }) => (
  <Dotted>
    {oneLine(pod.job?.project ?? '')}
    {pod.team && pod.team !== pod.namespace && `team ${oneLine(pod.team)}`}
    {titleOf(pod) !== fullName(pod) && fullName(pod)}
    {pod.job?.url && <OutsideLink to={pod.job.url} />}
  </Dotted>
);

interface PodRowProps extends Parent {
  pod: Verdict;
  tags?: ComponentChildren;
  trail?: ComponentChildren;
}

/** Its children take the place of the pod's summary. */
export function PodRow({ pod, tags, trail, children }: PodRowProps) {
  // A placeholder has no page of its own.
  const page = pod.placeholder ? jobHrefOf(pod) : podHref(pod);
  return (
    <Row
      lead={
        <>
          <Glyph state={pod.state} />
          <a href={page} title={fullName(pod)}>
            {titleOf(pod)}
          </a>
          <WorkTag work={pod.work} />
          {tags}
          <CauseBadge kind={pod.cause?.kind} />
        </>
      }
      trail={
        trail ?? (
          <>
            {pod.state !== pod.work && pod.state} <Ago at={pod.since} />
          </>
        )
      }
    >
      <p>{children ?? sentence(pod.summary)}</p>
      <p class="whose">
        <Whose pod={pod} />
      </p>
    </Row>
  );
}
