import { parseDate } from './describe-times.ts';
import { EVENTS_START } from './marks.ts';
import { type EventRow, parseEventRow } from './parse-events.ts';
import type { Named } from './parse-lines.ts';

export interface DescribedState {
  name: string;
  reason?: string;
  message?: string;
  exitCode?: number;
  startedAt?: number;
  finishedAt?: number;
}

export interface DescribedContainer {
  name: string;
  isInit: boolean;
  fields: Map<string, string>;
  limits: Map<string, string>;
  requests: Map<string, string>;
  state?: DescribedState;
  lastState?: DescribedState;
}

/** What `kubectl describe` printed of one object. */
export interface Described {
  line: number;
  /** Undefined until a key shows it. */
  kind?: 'pod' | 'node' | 'other';
  fields: Map<string, string>;
  startedAt?: number;
  labels: Map<string, string>;
  annotations: Map<string, string>;
  containers: DescribedContainer[];
  conditions: Map<string, string>;
  awaitsReadinessGate?: true;
  claims: string[];
  events: EventRow[];
  /** It reaches its Events, which come last. */
  isWhole?: true;
  /** It reaches the place where a container's limits are printed. */
  showsLimits?: true;
  /** What the command before it named. */
  asked?: Named;
}

const keys = (list: string) => new Set(list.split(', '));

const KINDS = [
  [
    'pod',
    keys('Node, Priority, Service Account, IP, Containers, Init Containers, State, Last State, QoS Class'),
  ],
  ['node', keys('Role, Roles, Taints, Unschedulable')],
  ['other', keys('Selector, Pod Template, API Version, StorageClass, Schedule, CreationTimestamp')],
] as const;
const POD_KEYS = keys(
  'Name, Namespace, Node, Start Time, Status, Termination Grace Period, Reason, Message, IP, Controlled By, Controllers',
);
const CONTAINER_KEYS = keys('Image, Ready, Restart Count, Liveness, Readiness, Startup');
const SECTIONS = keys(
  'Labels, Annotations, Init Containers, Containers, Ephemeral Containers, Readiness Gates, Conditions, Volumes, QoS Class, Node-Selectors, Tolerations, Events',
);
/** What stands below these is the user's own text, which may look like anything. */
const FREE_TEXT = keys(
  'Command, Args, Environment, Environment Variables, Environment Variables from, Mounts',
);
const AFTER_POD_MESSAGE = /^(?:IP|SeccompProfile|Controlled By|(?:Init )?Containers|Conditions|Events):/;
const AFTER_EXIT_MESSAGE = /^(?:Exit Code:\s+-?\d+|Ready:\s+(?:True|False)|Conditions:|Events:)$/;

/** Goes by kubectl's keys, since a paste may have lost its columns and even its indentation. */
export class DescribeParser {
  readonly described: Described;
  #section = '';
  /** The key within a container that the present lines belong to. */
  #block = '';
  #freeTextIndent = Infinity;
  #container: DescribedContainer | undefined;
  #state: DescribedState | undefined;
  /** A message that may run on over further lines. */
  #open: { end: RegExp; add: (text: string) => void } | undefined;
  #lastRow: EventRow | undefined;
  /** The annotation whose value is on the next line. */
  #annotation: string | undefined;

  constructor(line: number) {
    this.described = {
      line,
      fields: new Map(),
      labels: new Map(),
      annotations: new Map(),
      containers: [],
      conditions: new Map(),
      claims: [],
      events: [],
    };
  }

  /** Whether a line so indented is a container's log, script or value, where a prompt ends nothing. */
  isQuoting(indent: number): boolean {
    return this.#open?.end === AFTER_EXIT_MESSAGE || indent > this.#freeTextIndent;
  }

  /** `following` is the text after this line. */
  add(text: string, indent: number, line: number, following: string): void {
    if (this.#open?.end.test(text)) this.#open = undefined;
    if (this.#open) this.#open.add(`\n${text}`);
    else if (this.#section === 'Events') this.#addEvent(text);
    else if (indent > this.#freeTextIndent) {
      if (this.#section === 'Annotations') this.#addToSection(text);
    } else if (EVENTS_START.test(`${text}\n`)) {
      this.startEvents();
      this.#addEvent(text);
    } else if (text) this.#addKeyed(text, indent, line, following);
  }

  startEvents(): void {
    this.#section = 'Events';
    this.#freeTextIndent = Infinity;
  }

  #addKeyed(text: string, indent: number, line: number, following: string): void {
    this.#freeTextIndent = Infinity;
    const [head = '', key = ''] = /^([\w./ -]{1,320}):(?:\s|$)/.exec(text) ?? [];
    const value = text.slice(head.length).trim();
    const field = value.replace(/\s+/g, ' ');
    this.described.kind ??= KINDS.find(([, known]) => known.has(key))?.[0];
    if (/^(Limits|Requests|Environment|Mounts)/.test(key)) this.described.showsLimits = true;
    if (SECTIONS.has(key)) {
      this.#section = key;
      this.#container = undefined;
      if (key === 'Annotations') this.#freeTextIndent = indent;
      if (key === 'Events') this.described.isWhole = true;
      if (value) this.#addToSection(value);
    } else if (this.#section !== 'Ephemeral Containers' && this.#startsContainer(key, value, following))
      this.#startContainer(/^[a-z]/.test(key) ? key : 'unnamed', key, field, indent, line);
    else if (this.#container) this.#addToContainer(this.#container, key, field, indent, line);
    else if (POD_KEYS.has(key) && /^(|Labels|Annotations)$/.test(this.#section))
      this.#addField(key, field, line);
    else this.#addToSection(text);
  }

  #addEvent(text: string): void {
    const row = parseEventRow(text);
    if (row) this.described.events.push(row);
    else if (this.#lastRow && text) this.#lastRow.message += `\n${text}`;
    // After an empty line come the words of whoever pasted it.
    if (row || !text) this.#lastRow = row;
  }

  #addField(key: string, value: string, line: number): void {
    const { fields } = this.described;
    this.#section = '';
    if (!fields.has(key)) fields.set(key, value);
    if (key === 'Start Time' && value) this.described.startedAt = parseDate(value, line);
    if (key === 'Status' && /^(Running|Succeeded|Failed|Terminating \()/.test(value))
      this.described.kind ??= 'pod';
    if (key === 'Message')
      this.#open = { end: AFTER_POD_MESSAGE, add: (more) => fields.set(key, fields.get(key) + more) };
  }

  #addToSection(text: string): void {
    const { labels, conditions, claims } = this.described;
    if (this.#section === 'Annotations') this.#addAnnotation(text);
    const [, label, labelValue = ''] = /^([\w./-]+)=(\S*)$/.exec(text) ?? [];
    const [, type, status = ''] = /^(\S+)\s+(True|False|Unknown|<none>)$/.exec(text) ?? [];
    const [, claim] = /^ClaimName:\s+(\S+)$/.exec(text) ?? [];
    if (label && this.#section === 'Labels') labels.set(label, labelValue);
    if (claim && this.#section === 'Volumes') claims.push(claim);
    if (type && this.#section === 'Conditions') conditions.set(type, status);
    if (type && this.#section === 'Readiness Gates' && status !== 'True')
      this.described.awaitsReadinessGate = true;
    if (type === 'PodScheduled') this.described.kind ??= 'pod';
  }

  /** A long value is on a line of its own, where kubectl may have shortened it. Old versions print `key=value`. */
  #addAnnotation(text: string): void {
    const [head = '', key] = /^([\w./-]+)(?::$|:\s+|=)/.exec(text) ?? [];
    const name = key ?? this.#annotation;
    const value = text.slice(head.length);
    if (name && value && !value.endsWith('...')) this.described.annotations.set(name, value);
    this.#annotation = value ? undefined : key;
  }

  /** An excerpt may begin at a container's state, below its name. */
  #startsContainer(key: string, value: string, following: string): boolean {
    if (/^(Last )?State$/.test(key)) return !this.#container || (key === 'State' && !!this.#container.state);
    return !value && /^[a-z0-9-]+$/.test(key) && /^[\s.…]*(Container ID|Image|State):/.test(following);
  }

  #startContainer(name: string, key: string, value: string, indent: number, line: number): void {
    const { containers } = this.described;
    this.#container = {
      name: name === 'unnamed' && containers.length > 0 ? `unnamed-${containers.length + 1}` : name,
      isInit: this.#section === 'Init Containers',
      fields: new Map(),
      limits: new Map(),
      requests: new Map(),
    };
    containers.push(this.#container);
    this.#block = '';
    this.#state = undefined;
    this.#addToContainer(this.#container, key, value, indent, line);
  }

  #addToContainer(
    container: DescribedContainer,
    key: string,
    value: string,
    indent: number,
    line: number,
  ): void {
    if (/^[a-z]/.test(key)) {
      if (this.#block === 'Limits') container.limits.set(key, value);
      if (this.#block === 'Requests') container.requests.set(key, value);
    } else if (key === 'State' || key === 'Last State') {
      this.#state = { name: value };
      container[key === 'State' ? 'state' : 'lastState'] = this.#state;
    } else if (CONTAINER_KEYS.has(key)) {
      if (!container.fields.has(key)) container.fields.set(key, value);
      this.#state = undefined;
    } else if (FREE_TEXT.has(key) || key === 'Limits' || key === 'Requests') {
      this.#block = key;
      this.#state = undefined;
      if (FREE_TEXT.has(key)) this.#freeTextIndent = indent;
    } else if (this.#state) this.#addToState(this.#state, key, value, line);
  }

  #addToState(state: DescribedState, key: string, value: string, line: number): void {
    if (key === 'Reason') state.reason = value;
    if (key === 'Exit Code' && /^-?\d+$/.test(value)) state.exitCode = Number(value);
    if (key === 'Started') state.startedAt = parseDate(value, line);
    if (key === 'Finished') state.finishedAt = parseDate(value, line);
    if (key !== 'Message') return;
    state.message = value;
    this.#open = {
      end: AFTER_EXIT_MESSAGE,
      add: (more) => {
        state.message += more;
      },
    };
  }
}
