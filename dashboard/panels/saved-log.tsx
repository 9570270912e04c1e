import { useLayoutEffect, useRef } from 'preact/hooks';
import type { LogAbsence, PodDetail } from '../../shared/contract.ts';
import { plainText } from '../../shared/lib/text.ts';
import { Note, Panel } from '../parts/layout.tsx';

const NO_LOG: Record<LogAbsence, string> = {
  'no-failure':
    'A log is saved when a container fails or crashes while its pod exists, which was not seen here.',
  off: 'Its pool saves no logs, since it sets logTail to 0.',
  forbidden: 'This token may not read logs.',
  pending: 'The log is being fetched.',
  unavailable: 'The log was empty, or could not be fetched from the node.',
};

/** It opens at the telling line, or else at its end. */
function Tail({ text, marked }: { text: string; marked: number | null }) {
  const frame = useRef<HTMLPreElement>(null);
  useLayoutEffect(() => {
    const log = frame.current;
    log?.scrollTo(0, (log.querySelector('mark')?.offsetTop ?? log.scrollHeight) - log.clientHeight / 2);
  }, [text, marked]);
  const lines = plainText(text).split(/(?<=\n)/);
  const at = (marked ?? Infinity) - 1;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and the keyboard must be able to do that
    <pre class="log" tabIndex={0} ref={frame}>
      {lines.slice(0, at).join('')}
      {lines[at] && <mark>{lines[at]}</mark>}
      {lines.slice(at + 1).join('')}
    </pre>
  );
}

export const SavedLog = ({ pod: { logTail, logLineNumber, logAbsence } }: { pod: PodDetail }) => (
  <Panel title="Saved log" aside={logTail && 'its last lines'}>
    {logTail ? (
      <Tail text={logTail} marked={logLineNumber} />
    ) : (
      <Note>{NO_LOG[logAbsence ?? 'unavailable']}</Note>
    )}
  </Panel>
);
