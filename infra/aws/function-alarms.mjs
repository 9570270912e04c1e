import { alarmFor } from './alarms.mjs';
import { attribute, logicalId } from './template.mjs';

/** @import { LambdaFunction, Settings } from './types.d.ts' */

/** Alarms for work that Lambda refused or broke off, which leaves no line in podvigil's log. */

/** @param {Record<string, LambdaFunction>} functions @param {Settings} settings */
export function functionAlarms(functions, settings) {
  const alarm = alarmFor(settings);
  const above = { ComparisonOperator: 'GreaterThanThreshold', TreatMissingData: 'notBreaching' };
  /** @param {LambdaFunction} fn @param {string} MetricName */
  const ofFunction = ({ name }, MetricName) => ({
    Namespace: 'AWS/Lambda',
    MetricName,
    Dimensions: [{ Name: 'FunctionName', Value: name }],
    Statistic: 'Sum',
    ...above,
    Threshold: 0,
    EvaluationPeriods: 5,
    DatapointsToAlarm: 2,
  });

  /** @type {Record<string, object>} */
  const Resources = {
    InterruptionsAgeAlarm: alarm({
      AlarmDescription: "EC2's notices are read too late to be of use.",
      Namespace: 'AWS/SQS',
      MetricName: 'ApproximateAgeOfOldestMessage',
      Dimensions: [{ Name: 'QueueName', Value: attribute('InterruptionsQueue', 'QueueName') }],
      ...above,
      Threshold: 120,
      EvaluationPeriods: 3,
    }),
  };
  for (const [name, fn] of Object.entries(functions)) {
    Resources[logicalId(name, 'ThrottlesAlarm')] = alarm({
      AlarmDescription: `Lambda is throttling ${name}. Run podvigil doctor --stack.`,
      ...ofFunction(fn, 'Throttles'),
    });
    // The gateway's own count of 5xx would take in every 503 of a pool that is merely full.
    if (name === 'api')
      Resources.ApiErrorsAlarm = alarm({
        AlarmDescription: 'The api function crashes or times out, so API Gateway answers with a 5xx.',
        ...ofFunction(fn, 'Errors'),
      });
  }
  return { Resources };
}
