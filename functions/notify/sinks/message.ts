import type { Alert } from '../../../shared/domain/alerts/alert.ts';
import { abridge, oneLine, plainText, plural, truncate } from '../../../shared/lib/text.ts';

/** An alert in words. The caps add up to less than the tightest sink takes: Discord's 4,096 characters. */
export interface Message {
  /** Only podvigil's own words, so it is safe where markup is rendered. */
  title: string;
  /** Untrusted, one line each, never empty. */
  facts: { label: string; text: string }[];
  /** Untrusted. */
  log: string | null;
  /** Holds no character that could end a link in any markup. */
  link: string | null;
}

const PODS_NAMED = 5;
const LOG_LINES = 15;
const LOG_CHARACTERS = 1500;
/** Slack's escaping can make a link five times as long. */
const MAX_LINK_LENGTH = 580;
const STATUS_WORDS = { opened: 'Incident', updated: 'Update', resolved: 'Resolved' };

function headline({ incident, type, pool, cause, count, folded }: Alert): string {
  const why = cause ? ` (${cause.kind})` : '';
  if (!incident) return `Pod ${type.split('.').at(-1)}${why}${folded ? `, ${folded + 1} times` : ''}`;
  return `${STATUS_WORDS[incident.status]}: ${pool === null ? 'podvigil itself' : plural(count, 'pod') + why}`;
}

export const titleOf = (alert: Alert): string => `${alert.test ? 'Test. ' : ''}${headline(alert)}`;

export function podNames({ pods, count }: Alert): string {
  const names = pods.slice(0, PODS_NAMED).map((pod) => abridge(oneLine(`${pod.namespace}/${pod.name}`), 110));
  const more = count - names.length;
  return names.join(', ') + (names.length > 0 && more > 0 ? ` and ${more} more` : '');
}

const placeOf = ({ cluster, pool, incident }: Alert) =>
  [`cluster ${cluster}`, pool && `pool ${pool}`, pool && incident?.scope].filter(Boolean).join(', ');

function lastLines(log: string): string | null {
  const lines = plainText(log).trimEnd().split('\n').slice(-LOG_LINES).join('\n');
  // Cleaned again because the cut may have split a character.
  return plainText(lines.slice(-LOG_CHARACTERS)) || null;
}

function safeLink(link: string | null): string | null {
  if (!link || !/^https?:\/\//.test(link) || !URL.canParse(link)) return null;
  const encode = (character: string) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`;
  const href = new URL(link).href.replace(/[<>|(){}`\\]/g, encode);
  return href.length <= MAX_LINK_LENGTH ? href : null;
}

export function compose(alert: Alert): Message {
  const facts = [
    { label: alert.count === 1 ? 'Pod' : 'Pods', text: podNames(alert) },
    { label: 'Where', text: truncate(oneLine(placeOf(alert)), 300) },
    { label: 'Why', text: abridge(oneLine(alert.summary), 700) },
    { label: 'Action', text: truncate(oneLine(alert.action ?? ''), 300) },
    { label: 'Hint', text: truncate(oneLine(alert.hint ?? ''), 500) },
  ];
  return {
    title: titleOf(alert),
    facts: facts.filter(({ text }) => text !== ''),
    log: lastLines(alert.logTail ?? ''),
    link: safeLink(alert.link),
  };
}

export const factLines = ({ facts }: Message): string =>
  facts.map(({ label, text }) => `${label}: ${text}`).join('\n');
