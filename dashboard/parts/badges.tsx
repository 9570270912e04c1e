import type { CauseKind, State, Work } from '../../shared/contract.ts';

export type Tone = 'good' | 'warn' | 'bad' | undefined;

/** From healthy to dead. No state is told by colour alone. */
export const GLYPHS: Record<State, string> = {
  ready: '●',
  starting: '○',
  unready: '◐',
  terminating: '↓',
  stuck: '!',
  lost: '?',
  failed: '✕',
  succeeded: '✓',
  gone: '–',
};
export const STATES_IN_ORDER = Object.keys(GLYPHS) as State[];

export const WORK: Record<Work, [words: string, tone?: Tone]> = {
  none: [''],
  waiting: ['waiting'],
  running: ['running', 'good'],
  succeeded: ['succeeded', 'good'],
  ended: ['ended'],
  failed: ['failed', 'bad'],
  cancelled: ['cancelled'],
  interrupted: ['interrupted', 'warn'],
  'not-started': ['never started', 'warn'],
  unknown: ['result unknown'],
};

export const Glyph = ({ state }: { state: State }) => (
  <span class="glyph" data-state={state} aria-hidden="true">
    {GLYPHS[state]}
  </span>
);

export const StateBadge = ({ state }: { state: State }) => (
  <span class="state">
    <Glyph state={state} />
    {state}
  </span>
);

export const CauseBadge = ({ kind }: { kind: CauseKind | undefined }) =>
  kind ? (
    <span class="cause" data-cause={kind}>
      {kind}
    </span>
  ) : null;

export const Tag = ({ tone, children }: { tone?: Tone; children: string }) => (
  <span class="tag" data-tone={tone}>
    {children}
  </span>
);

export function WorkTag({ work }: { work: Work }) {
  const [words, tone] = WORK[work];
  return words ? <Tag tone={tone}>{words}</Tag> : null;
}
