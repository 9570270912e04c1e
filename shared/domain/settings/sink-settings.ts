import type { SinkConfig, SinkType } from './types.ts';

const SETTINGS = ['url', 'secret', 'routingKey', 'topicArn', 'eventBus'] as const;
type Setting = (typeof SETTINGS)[number];

const USES: Record<SinkType, Partial<Record<Setting, 'required' | 'optional'>>> = {
  webhook: { url: 'required', secret: 'optional' },
  slack: { url: 'required' },
  discord: { url: 'required' },
  teams: { url: 'required' },
  pagerduty: { routingKey: 'required', url: 'optional' },
  alertmanager: { url: 'required' },
  sns: { topicArn: 'required' },
  eventbridge: { eventBus: 'required' },
};

const isHttpUrl = (text: string) => /^https?:\/\//.test(text) && URL.canParse(text);
const isWebhookSecret = (text: string) => /^whsec_[A-Za-z0-9+/]{22,88}={0,2}$/.test(text);

const FORMS: Partial<Record<Setting, [(value: string) => boolean, string]>> = {
  url: [isHttpUrl, 'expected an http or https URL'],
  secret: [
    (value) => value.trim().split(/\s+/).every(isWebhookSecret),
    'expected whsec_ and 16 to 64 bytes in base64; make one with: echo whsec_$(openssl rand -base64 32)',
  ],
  topicArn: [
    (value) => /^arn:[\w-]+:sns:[\w-]+:\d+:[\w.-]+$/.test(value),
    'expected the ARN of an SNS topic',
  ],
};

/** What is wrong with where a sink points. Never quotes a value: they are secrets. */
export function sinkProblems(sink: Pick<SinkConfig, 'type' | Setting>): [Setting, string][] {
  return SETTINGS.flatMap((key): [Setting, string][] => {
    const value = sink[key];
    const use = USES[sink.type][key];
    if (!value) return use === 'required' ? [[key, `a ${sink.type} sink needs this`]] : [];
    if (!use) return [[key, `a ${sink.type} sink takes only ${Object.keys(USES[sink.type]).join(' and ')}`]];
    const form = FORMS[key];
    // A `${NAME}` that is still here will be filled in, and checked, at run time.
    return !form || /\$\{\w+\}/.test(value) || form[0](value) ? [] : [[key, form[1]]];
  });
}
