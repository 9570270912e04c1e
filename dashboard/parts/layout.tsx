import { type ComponentChildren, toChildArray } from 'preact';
import { oneLine } from '../../shared/lib/text.ts';

export interface Parent {
  children?: ComponentChildren;
}

export const Panel = ({ title, aside, children }: Parent & { title: string; aside?: ComponentChildren }) => (
  <section class="panel" aria-label={title}>
    <header>
      <h2>{title}</h2>
      <div class="aside">{aside}</div>
    </header>
    {children}
  </section>
);

/** A page's title, with its filters. */
export const Heading = ({ title, children }: Parent & { title: string }) => (
  <header class="heading">
    <h1>{oneLine(title)}</h1>
    <div class="filters">{children}</div>
  </header>
);

export const Columns = ({ left, right }: Record<'left' | 'right', ComponentChildren>) => (
  <div class="columns">
    <div>{left}</div>
    <div>{right}</div>
  </div>
);

export const Empty = ({ title, children }: Parent & { title: string }) => (
  <div class="empty">
    <strong>{oneLine(title)}</strong>
    <p>{children}</p>
  </div>
);

export const Note = ({ children }: Parent) => <p class="note">{children}</p>;

export const Notice = ({
  tone = 'warn',
  title,
  children,
}: Parent & { tone?: 'warn' | 'bad'; title: string }) => (
  <p class="notice" data-tone={tone} role="alert">
    <strong>{title}</strong> {children}
  </p>
);

export const Rows = ({ children }: Parent) => <ul class="rows">{children}</ul>;

export const Row = ({
  lead,
  trail,
  children,
}: Parent & { lead: ComponentChildren; trail?: ComponentChildren }) => (
  <li>
    <div class="lead">{lead}</div>
    <div class="trail">{trail}</div>
    {children}
  </li>
);

/** Its children with dots between them. */
export const Dotted = ({ children }: Parent) => (
  <>
    {toChildArray(children)
      .filter(Boolean)
      .map((part, index) => [index > 0 && ' · ', part])}
  </>
);

/** Leaves out what has no value. */
export const Facts = ({ of }: { of: Record<string, ComponentChildren> }) => (
  <dl class="facts">
    {Object.entries(of).map(
      ([label, value]) =>
        (value || value === 0) && (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{typeof value === 'string' ? oneLine(value) : value}</dd>
          </div>
        ),
    )}
  </dl>
);
