import { messageOf } from '../lib/errors.ts';
import { iso } from '../lib/time.ts';
import { LOG_LEVELS, type Log, type LogLevel } from '../ports/log.ts';

/** One JSON object a line. */
export function createLog(write: (line: string) => void, threshold: LogLevel = 'info'): Log {
  const at = (level: LogLevel): Log[LogLevel] => {
    if (LOG_LEVELS.indexOf(level) < LOG_LEVELS.indexOf(threshold)) return () => {};
    return (message, fields, error) => {
      const entry = { time: iso(Date.now()), level, message, ...fields };
      const line = JSON.stringify(error === undefined ? entry : { ...entry, error: messageOf(error) });
      // JSON leaves C1 and direction controls as they are, and terminals obey them.
      write(line.replace(/[\p{Cc}\p{Bidi_Control}]/gu, ''));
    };
  };
  return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}
