import { attribute, logicalId, ref, sub } from './template.mjs';

/** Each queue with its dead-letter queue. `podvigil redrive` finds them by these names. */

export const QUEUES = ['observations', 'reap', 'alerts', 'ci'];

const DAY_IN_SECONDS = 86_400;

/** @param {string} name @param {object} properties */
const queue = (name, properties) => ({
  Type: 'AWS::SQS::Queue',
  DeletionPolicy: 'Delete',
  UpdateReplacePolicy: 'Delete',
  Properties: { QueueName: sub(`\${AWS::StackName}-${name}`), SqsManagedSseEnabled: true, ...properties },
});

export const queues = () =>
  QUEUES.map((name) => {
    const live = logicalId(name, 'Queue');
    const dead = logicalId(name, 'DeadLetters');
    return {
      Resources: {
        [live]: queue(name, {
          MessageRetentionPeriod: 4 * DAY_IN_SECONDS,
          // Above the consumers' timeout, and no more: it is also the wait before a throttled task's next try.
          VisibilityTimeout: 90,
          // A throttled batch counts as received, so this is what outlasts half an hour of throttling.
          RedrivePolicy: { deadLetterTargetArn: attribute(dead, 'Arn'), maxReceiveCount: 20 },
        }),
        [dead]: queue(`${name}-dead`, { MessageRetentionPeriod: 14 * DAY_IN_SECONDS }),
      },
      Outputs: { [`${live}Url`]: { Value: ref(live) }, [`${dead}Url`]: { Value: ref(dead) } },
    };
  });
