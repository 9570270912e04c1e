import type { ComponentChildren } from 'preact';
import type { Parent } from './layout.tsx';
import { number } from './text.ts';

interface CountProps extends Parent {
  value: number;
  /** The list of exactly what it counts. */
  href: string;
  /** There may be more than were counted. */
  orMore?: boolean;
  before?: ComponentChildren;
}

export const Count = ({ value, href, orMore, before, children }: CountProps) => (
  <a class="count" href={href}>
    {before}
    <b>{`${number(value)}${orMore ? '+' : ''}`}</b>
    {children && <> {children}</>}
  </a>
);

export const Figures = ({ children }: Parent) => <dl class="figures">{children}</dl>;

interface FigureProps extends Parent {
  label: string;
  /** Undefined while it is not known. */
  value: ComponentChildren;
  alarming?: boolean;
}

export const Figure = ({ label, value, alarming, children }: FigureProps) => (
  <div class="panel" data-tone={alarming ? 'bad' : undefined}>
    <dt>{label}</dt>
    <dd>
      <strong>{value ?? <span class="loading">…</span>}</strong>
      <p>{children}</p>
    </dd>
  </div>
);
