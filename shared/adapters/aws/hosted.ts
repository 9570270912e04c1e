import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { GetQueueAttributesCommand, SQSClient } from '@aws-sdk/client-sqs';
import { messageOf, UsageError } from '../../lib/errors.ts';
import type { BackendAdapter } from '../../ports/backend.ts';
import { type AwsNames, awsBackend, awsNamesFrom } from './backend.ts';
import { awsClientOptions } from './client-options.ts';
import { DynamoTable } from './dynamo-table.ts';
import { sqsBackend } from './sqs-poller.ts';

/** The AWS backend for the commands. It is apart from backend.ts, which every Lambda function loads. */

export const open: BackendAdapter['open'] = async ({ variables }, clock, log) =>
  sqsBackend(awsNamesFrom(variables), clock, log);

export const openTable: BackendAdapter['openTable'] = async ({ variables: { PODVIGIL_TABLE: name } }) => {
  if (!name) throw new UsageError("the aws backend needs PODVIGIL_TABLE, the name of the stack's table.");
  return new DynamoTable(new DynamoDBClient(awsClientOptions()), name);
};

export const check: BackendAdapter['check'] = async ({ variables }, trial) => {
  let names: AwsNames;
  try {
    names = awsNamesFrom(variables);
  } catch (error) {
    return [{ detail: messageOf(error), fix: "Set the variables from the stack's outputs, and AWS_REGION." }];
  }
  const sqs = new SQSClient(awsClientOptions());
  const fix = "Check its name, AWS_REGION, and that this process's AWS credentials may use it.";
  const faultsOf = (place: string, work: Promise<unknown>) =>
    work.then(
      () => [],
      (error) => [{ detail: `${place}: ${messageOf(error)}`, fix, error }],
    );
  const faults = await Promise.all([
    faultsOf(
      `table ${names.table}`,
      trial((clock) => awsBackend(names, clock)),
    ),
    ...Object.values(names.queueUrls)
      .filter(Boolean)
      .map((QueueUrl) =>
        faultsOf(
          `queue ${QueueUrl}`,
          sqs.send(new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['QueueArn'] })),
        ),
      ),
  ]).then((each) => each.flat());
  sqs.destroy();
  return faults.length > 0 ? faults : [{ detail: `aws: table ${names.table} and its queues answer` }];
};
