import type { Container, KubeEvent } from '../../snapshots/types.ts';
import { type Evidence, eventOf, eventsOn } from '../evidence.ts';
import { PULLS } from '../messages/pulls.ts';
import { read } from '../messages/reading.ts';
import { advise, describePod, type Finding, fromEvent, type Rule, sentence } from './finding.ts';
import { failures, waitingFor } from './obstacles.ts';

/** Why a container has no image. */

const BARE_BACK_OFF = /^(Back-off pulling image "[^"]*")?$/;
/** A retry that was cut short says nothing against the answer before it. */
const CUT_SHORT = /QPS exceeded|context canceled/;

/** Each link in the runtime's chain of errors repeats the image's name. */
const LINKS = [
  /^.*(failed to (resolve reference|pull and unpack image|pull image|inspect image) "[^"]*"|ErrImagePull|pull image err): /is,
  /^.*(initializing|copying system image from manifest list|reading) source \S+: /s,
  /; artifact err: .*/s,
  /^\S+: (?=not found$)/,
];

const answerIn = (message: string) =>
  LINKS.reduce((text, link) => text.replace(link, ''), message).replace(
    /^Back-off pulling image "[^"]*"$/,
    'the kubelet is backing off',
  );

export function pullFailure(
  evidence: Evidence,
  name: string | undefined,
  reason = '',
  message?: string,
): Finding {
  const finding = { kind: 'image-pull', reason, message } as const;
  const image = name ? `image ${name}` : 'its image';
  if (reason === 'InvalidImageName')
    return {
      ...finding,
      clears: 'never',
      summary: `The name of ${image} is not valid.`,
      hint: 'Fix the image name; look for capitals, or a variable that was not filled in.',
    };
  if (reason === 'ErrImageNeverPull')
    return {
      ...finding,
      clears: 'never',
      summary: `The node does not have ${image}, and may not pull it.`,
      hint: 'Load the image onto the node, or change imagePullPolicy from Never.',
    };

  // The image's own name must not be mistaken for the registry's answer.
  const answer = (message ?? '').replace(/; artifact err: .*/s, '').replaceAll(name ?? '\n', '');
  const reading = read(PULLS, `${reason} ${answer}`);
  const secret = eventOf(evidence, 'FailedToRetrieveImagePullSecret')?.message.match(/\(([^)]+)\)/)?.[1];
  return {
    ...finding,
    summary: sentence(`Cannot pull ${image}`, message && answerIn(message)),
    hint: `Look for the registry's answer in its Events: ${describePod(evidence)}`,
    ...advise(evidence, reading),
    ...(secret &&
      reading?.isRefusal && {
        hint: `The kubelet cannot find its imagePullSecrets (${secret}). Create the credentials in namespace ${evidence.facts.namespace}.`,
      }),
  };
}

/** An Event that names no container still names an image. */
const isOfAnother = ({ pod }: Evidence, { image }: Container, { message }: KubeEvent) =>
  pod.containers.some((other) => other.image !== image && message.includes(`image "${other.image}"`)) &&
  !message.includes(`image "${image}"`);

export const imageUnavailable: Rule = (evidence) => {
  const container = waitingFor(
    evidence,
    /^(InvalidImageName|ErrImageNeverPull|ErrImagePull|ImagePullBackOff|ImageInspectError|RegistryUnavailable|SignatureValidationFailed)$/,
  );
  if (!container?.waiting) return undefined;
  const { at, events } = failures(evidence, container, /^Failed to pull/);
  const own = events.filter((event) => !isOfAnother(evidence, container, event));
  // The status lags a pull that has succeeded.
  const hasArrived = eventsOn(evidence, container).some(
    (event) =>
      event.reason === 'Pulled' &&
      event.message.includes(`"${container.image}"`) &&
      event.at > (own[0]?.at ?? Infinity),
  );
  if (hasArrived) return undefined;

  const { reason, message } = container.waiting;
  const answers = [
    message,
    ...own.map((event) => event.message),
    evidence.facts.memory.pullError?.text,
  ].filter((text = '') => !BARE_BACK_OFF.test(text));
  const answer = answers.find((text = '') => !CUT_SHORT.test(text)) ?? answers[0] ?? message;
  return { ...pullFailure(evidence, container.image, reason, answer), container: container.name, at };
};

/** The Event of a pull that has begun and not ended. */
function unfinishedPull(evidence: Evidence): KubeEvent | undefined {
  const pulling = eventOf(evidence, 'Pulling');
  const container = evidence.pod.containers.find(({ name }) => name === pulling?.container) ?? evidence.main;
  if (!pulling || container?.running || container?.exit?.startedAt) return undefined;
  const pulled = evidence.facts.events.some(
    (event) => event.reason === 'Pulled' && event.container === pulling.container && event.at >= pulling.at,
  );
  return pulled ? undefined : pulling;
}

export const isPulling = (evidence: Evidence): boolean =>
  /^(ErrImagePull|ImagePullBackOff)/.test(evidence.facts.memory.progress?.text ?? '') ||
  unfinishedPull(evidence) !== undefined;

/** Neither a slow pull nor an early readiness failure is in the way until it has gone on too long. */
export const slowPull: Rule = (evidence) => {
  const event = unfinishedPull(evidence);
  return event
    ? {
        kind: 'image-pull',
        ...fromEvent(event),
        container: event.container,
        summary: sentence('Its image has not arrived', event.message),
        hint: "Pre-pull or shrink the image, or raise the pool's startTimeout.",
      }
    : undefined;
};
