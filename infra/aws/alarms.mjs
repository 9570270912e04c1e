import { QUEUES } from './queues.mjs';
import { attribute, logicalId, ref } from './template.mjs';

/** @import { Settings } from './types.d.ts' */

/** Alarms for the faults that podvigil cannot be trusted to report by itself. */

/** @param {string} id @param {string} MetricName */
const ofQueue = (id, MetricName) => ({
  Namespace: 'AWS/SQS',
  MetricName,
  Dimensions: [{ Name: 'QueueName', Value: attribute(id, 'QueueName') }],
  ComparisonOperator: 'GreaterThanThreshold',
  TreatMissingData: 'notBreaching',
});

/** @param {Settings} settings */
export function alarmFor({ alarmTopic }) {
  const actions = alarmTopic.startsWith('arn:')
    ? { AlarmActions: [alarmTopic], OKActions: [alarmTopic] }
    : {};
  /** @param {object} properties */
  return (properties) => ({
    Type: 'AWS::CloudWatch::Alarm',
    Properties: { Statistic: 'Maximum', Period: 60, ...properties, ...actions },
  });
}

/** @param {Settings} settings */
export function alarms(settings) {
  const alarm = alarmFor(settings);

  /** @type {Record<string, object>} */
  const Resources = {
    SilentWatcherAlarm: alarm({
      AlarmDescription: 'The table has not been caught up with the cluster for 5 minutes.',
      Namespace: 'podvigil',
      MetricName: 'caught_up',
      Dimensions: [{ Name: 'stack', Value: ref('AWS::StackName') }],
      ComparisonOperator: 'LessThanThreshold',
      Threshold: 1,
      EvaluationPeriods: 5,
      // The sweep writes this gauge, so a sweep that has stopped raises the alarm too.
      TreatMissingData: 'breaching',
    }),
  };
  for (const name of QUEUES) {
    Resources[logicalId(name, 'DeadLettersAlarm')] = alarm({
      AlarmDescription: `Messages on the ${name} queue were given up on. Mend the cause, then run podvigil redrive.`,
      ...ofQueue(logicalId(name, 'DeadLetters'), 'ApproximateNumberOfMessagesVisible'),
      Threshold: 0,
      EvaluationPeriods: 1,
    });
    Resources[logicalId(name, 'AgeAlarm')] = alarm({
      AlarmDescription: `The ${name} queue is more than 5 minutes behind.`,
      ...ofQueue(logicalId(name, 'Queue'), 'ApproximateAgeOfOldestMessage'),
      Threshold: 300,
      EvaluationPeriods: 3,
    });
  }
  return { Resources };
}
