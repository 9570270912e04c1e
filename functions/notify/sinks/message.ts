import type { Alert } from '../../../shared/domain/records/message.ts';
import { abridge, oneLine, plainText, plural, truncate } from '../../../shared/lib/text.ts';
import { safeUrl } from '../../../shared/lib/urls.ts';
import { inertName, jobLead, jobNames, jobsOf, teamOf } from './jobs.ts';

/** An alert in words. The caps add up to less than the tightest sink takes: Discord's 4,096 characters. */
export interface Message {
  /** Only podvigil's own words and a job's inert name, so it is safe where markup is rendered. */
  title: string;
  facts: Fact[];
  /** Untrusted. */
  log: string | null;
  /** Holds no character that could end a link in any markup. */
  link: string | null;
  /** As safe as `title` and `link`. */
  jobLinks: Link[];
}

export interface Fact {
  name: 'jobs' | 'pods' | 'where' | 'why' | 'action' | 'hint';
  label: string;
  /** Untrusted, one line, never empty. */
  text: string;
}

export interface Link {
  text: string;
  href: string;
}

const PODS_NAMED = 5;
const JOBS_LINKED = 3;
const LOG_LINES = 15;
const LOG_CHARACTERS = 1500;
/** Slack's escaping can make a link five times as long. */
const MAX_LINK_LENGTH = 580;
const STATUS_WORDS = { opened: 'Incident', updated: 'Update', resolved: 'Resolved' };

function headline({ incident, type, cause, count, folded, condition, report }: Alert): string {
  if (report) return 'Weekly report';
  const why = cause ? ` (${cause.kind})` : '';
  if (type === 'dev.podvigil.job.rerun') return `Job run again${why}`;
  if (!incident) return `Pod ${type.split('.').at(-1)}${why}${folded ? `, ${folded + 1} times` : ''}`;
  return `${STATUS_WORDS[incident.status]}: ${condition?.about ?? plural(count, 'pod') + why}`;
}

export const titleOf = (alert: Alert): string =>
  `${alert.test ? 'Test. ' : ''}${jobLead(alert)}${headline(alert)}`;

export function podNames({ pods, count, peers }: Alert): string {
  const names = pods.slice(0, PODS_NAMED).map((pod) => abridge(oneLine(`${pod.namespace}/${pod.name}`), 78));
  const more = count - names.length;
  const list = names.join(', ') + (names.length > 0 && more > 0 ? ` and ${more} more` : '');
  return peers ? `${list} (${peers} stopped because a peer failed)` : list;
}

function placeOf(alert: Alert): string {
  const { cluster, pool, incident, condition } = alert;
  const team = teamOf(alert);
  const scope = !condition && incident?.scope;
  return [`cluster ${cluster}`, pool && `pool ${pool}`, team && `team ${team}`, scope]
    .filter(Boolean)
    .join(', ');
}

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

function jobLinksOf(alert: Alert): Link[] {
  const links = jobsOf(alert).flatMap((job) => {
    const href = safeLink(safeUrl(job.url ?? undefined) ?? null);
    const name = inertName(job);
    return href ? { text: name ? `Open job ${name}` : 'Open the job', href } : [];
  });
  return [...new Map(links.map((link) => [link.href, link])).values()].slice(0, JOBS_LINKED);
}

export function compose(alert: Alert): Message {
  const facts: Fact[] = [
    { name: 'jobs', label: jobsOf(alert).length > 1 ? 'Jobs' : 'Job', text: jobNames(alert) },
    { name: 'pods', label: alert.count === 1 ? 'Pod' : 'Pods', text: podNames(alert) },
    { name: 'where', label: 'Where', text: truncate(oneLine(placeOf(alert)), 300) },
    { name: 'why', label: 'Why', text: abridge(oneLine(alert.summary), 700) },
    { name: 'action', label: 'Action', text: truncate(oneLine(alert.action ?? ''), 300) },
    { name: 'hint', label: 'Hint', text: truncate(oneLine(alert.hint ?? ''), 500) },
  ];
  return {
    title: titleOf(alert),
    facts: facts.filter(({ text }) => text !== ''),
    log: lastLines(alert.logTail ?? ''),
    link: safeLink(alert.link),
    jobLinks: jobLinksOf(alert),
  };
}

export const linksOf = ({ jobLinks, link }: Message): Link[] =>
  link ? [...jobLinks, { text: 'Open in podvigil', href: link }] : jobLinks;

export const factLines = ({ facts }: Message): string =>
  facts.map(({ label, text }) => `${label}: ${text}`).join('\n');
