import type { State } from '../../shared/contract.ts';
import { print, printStatus, type Style } from '../../shared/lib/terminal.ts';
import { oneLine, plainText } from '../../shared/lib/text.ts';
import { formatDuration, SECOND } from '../../shared/lib/time.ts';

export const STATE_STYLES: Record<State, Style> = {
  ready: 'green',
  succeeded: 'green',
  starting: 'dim',
  gone: 'dim',
  unready: 'yellow',
  terminating: 'yellow',
  stuck: 'red',
  lost: 'red',
  failed: 'red',
};

/** For text that may come from a pod or a file. */
export const printError = (text: string): void => printStatus(`podvigil: ${plainText(text)}`);

/** JSON leaves C1 and direction controls as they are, and terminals obey them. */
export const printJson = (value: unknown): void =>
  print(
    JSON.stringify(value, null, 2).replace(
      /[\u007f-\u009f\p{Bidi_Control}]/gu,
      (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
    ),
  );

/** A line on a terminal that is written over. Elsewhere it shows nothing. */
export const progressLine = process.stderr.isTTY
  ? (text: string): void =>
      void process.stderr.write(`\r\u001b[K${text.slice(0, (process.stderr.columns || 80) - 1)}`)
  : undefined;

/** Prints the data as JSON if that was asked for, and otherwise the text; `empty` goes to stderr in place of no text. */
export function show(
  { output }: { output?: string },
  data: unknown,
  text: () => string | false,
  empty = '',
): void {
  const shown = output !== 'json' && text();
  if (output === 'json') printJson(data);
  else if (shown) print(shown);
  else printStatus(empty);
}

/** Says how a long wait stands: on a terminal in one line with the time so far, and in a log once for each change. */
export function progressReporter(): (text: string) => void {
  const began = Date.now();
  let last = '';
  return (text) => {
    const elapsed = formatDuration(Math.round((Date.now() - began) / SECOND) * SECOND);
    if (progressLine) progressLine(oneLine(`${elapsed}  ${text}`));
    else if (text !== last) printStatus(oneLine(text));
    last = text;
  };
}
