import { styleText } from 'node:util';
import { oneLine } from './text.ts';

export type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow';

export function paint(style: Style, text: string, stream: 'stdout' | 'stderr' = 'stdout'): string {
  // Node's own check of the stream differs between its versions.
  const wanted = process[stream].isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
  return wanted ? styleText(style, text, { validateStream: false }) : text;
}

/** Data goes to stdout. */
export const print = (text: string): void => void process.stdout.write(`${text}\n`);

/** Messages go to stderr. */
export const printStatus = (text: string): void => void process.stderr.write(`${text}\n`);

export const podName = ({ namespace, name }: { namespace: string; name: string }): string =>
  oneLine(`${namespace}/${name}`);
