import { PermanentError } from '../../lib/errors.ts';
import { isObject, type Json, object, objects, string, time } from '../../lib/json.ts';
import { iso, liesAhead, MINUTE } from '../../lib/time.ts';
import type { KubeEvent } from '../snapshots/types.ts';
import { isInstanceId } from './instances.ts';
import { word } from './project-common.ts';

/** Reads what EventBridge says of EC2 instances as Events, under the reasons that notices.ts knows. */

export type InstanceEvent = KubeEvent & { instance: string };

interface Reading {
  instances: unknown[];
  reason: string;
  message: string;
  deadline?: number;
  /** A later event with the same key replaces this one. By default it is the reason. */
  key?: string;
}

type Reader = (detail: Json, at: number) => Reading | undefined;

const WARNING_LASTS = 2 * MINUTE;

const STATES = new Map([
  ['stopping', 'InstanceStopping'],
  ['shutting-down', 'InstanceTerminating'],
  ['stopped', 'InstanceStopped'],
  ['terminated', 'InstanceTerminated'],
]);

const warning =
  (reason: string): Reader =>
  (detail, at) => {
    const action = word(detail['instance-action']) ?? 'interrupt';
    const deadline = action === 'hibernate' ? at : at + WARNING_LASTS;
    const message = `EC2 will ${action} the instance at ${iso(deadline)}.`;
    return { instances: [detail['instance-id']], reason, message, deadline };
  };

const rebalance: Reader = (detail) => ({
  instances: [detail['instance-id']],
  reason: 'RebalanceRecommendation',
  message: 'EC2 recommends moving work off the instance.',
});

const stateChange: Reader = (detail, at) => {
  const state = string(detail.state) ?? '';
  const reason = STATES.get(state);
  const message = `The instance is ${state}.`;
  return reason ? { instances: [detail['instance-id']], reason, message, deadline: at } : undefined;
};

const lifecycle: Reader = ({ LifecycleTransition, EC2InstanceId, AutoScalingGroupName }) =>
  LifecycleTransition === 'autoscaling:EC2_INSTANCE_TERMINATING'
    ? {
        instances: [EC2InstanceId],
        reason: 'ASGLifecycle',
        message: `The Auto Scaling group ${word(AutoScalingGroupName) ?? 'that it is in'} is terminating the instance.`,
      }
    : undefined;

const health: Reader = (detail) => {
  if (detail.service !== 'EC2' || detail.eventTypeCategory !== 'scheduledChange') return undefined;
  // Health writes its times as HTTP dates.
  const deadline = Date.parse(string(detail.startTime) ?? '') || undefined;
  return {
    // Not every entity is an instance.
    instances: objects(detail.affectedEntities)
      .map(({ entityValue }) => entityValue)
      .filter(isInstanceId),
    // The closure is no notice, and takes the place of the announcement.
    reason: detail.statusCode === 'closed' ? 'ScheduledChangeClosed' : 'ScheduledChange',
    message: `${word(detail.eventTypeCode) ?? 'A change'} is scheduled${deadline ? ` for ${iso(deadline)}` : ''}.`,
    deadline,
    key: word(detail.eventArn) ?? 'ScheduledChange',
  };
};

/** By source and detail-type. infra/aws/interruptions.yml has a rule for each. */
const READERS = new Map<string, Reader>([
  ['aws.ec2 EC2 Spot Instance Interruption Warning', warning('SpotInterruption')],
  [
    'aws.ec2 EC2 Capacity Reservation Instance Interruption Warning',
    warning('CapacityReservationInstanceInterrupted'),
  ],
  ['aws.ec2 EC2 Instance Rebalance Recommendation', rebalance],
  ['aws.ec2 EC2 Instance State-change Notification', stateChange],
  ['aws.autoscaling EC2 Instance-terminate Lifecycle Action', lifecycle],
  ['aws.health AWS Health Event', health],
]);

/** One Event for each instance that is given notice, and none for an event of another kind. */
export function noticesFromEc2(raw: unknown, now: number): InstanceEvent[] {
  if (!isObject(raw)) throw new PermanentError('the message is not an EventBridge event');
  // A lifecycle hook that sends straight to the queue has no envelope.
  const [read, detail, sentAt] = raw.LifecycleTransition
    ? [lifecycle, raw, time(raw.Time)]
    : [
        READERS.get(`${string(raw.source)} ${string(raw['detail-type'])}`),
        object(raw.detail),
        time(raw.time),
      ];
  if (!read) return [];
  if (sentAt === undefined) throw new PermanentError('the event has no time in ISO 8601');
  // A time in the future would put off the notice's lapse.
  const at = liesAhead(sentAt, now) ? now : sentAt;
  const reading = read(detail, at);
  if (!reading) return [];
  const { instances, key = reading.reason, ...said } = reading;
  if (!instances.every(isInstanceId)) throw new PermanentError('the event names no instance id');
  return instances.map((instance) => ({
    ...said,
    id: `${instance} ${key}`,
    instance,
    firstAt: at,
    at,
    reporter: 'EC2',
  }));
}
