import { LambdaClient, ListEventSourceMappingsCommand } from '@aws-sdk/client-lambda';
import { GetQueueAttributesCommand, SQSClient } from '@aws-sdk/client-sqs';
import { awsClientOptions } from '../../../../shared/adapters/aws/client-options.ts';
import { plural } from '../../../../shared/lib/text.ts';
import { type Diagnosis, fail, ok, warn } from '../check.ts';
import type { Stack } from './stack.ts';
import { orMissing } from './stack.ts';

const BACKLOG = 1000;

/** The queues are those among the stack's outputs. */
export async function checkQueues({ name: stack, outputs }: Stack): Promise<Diagnosis[]> {
  const [sqs, lambda] = [new SQSClient(awsClientOptions()), new LambdaClient(awsClientOptions())];

  async function faultsOf(QueueUrl: string, isDead: boolean): Promise<Diagnosis[]> {
    const name = QueueUrl.split('/').at(-1);
    const found = await orMissing(
      sqs.send(
        new GetQueueAttributesCommand({
          QueueUrl,
          AttributeNames: ['QueueArn', 'ApproximateNumberOfMessages'],
        }),
      ),
    );
    if (!found)
      return [
        fail(
          `${name} has been deleted`,
          'CloudFormation will not notice. Make it again under that name, or remove the stack and deploy.',
        ),
      ];
    const waiting = Number(found.Attributes?.ApproximateNumberOfMessages ?? 0);
    if (isDead)
      return waiting > 0
        ? [
            warn(
              `${name} holds ${plural(waiting, 'dead letter')}`,
              `Mend what the consumer's log names, then:\npodvigil redrive --stack ${stack}`,
            ),
          ]
        : [];

    const { EventSourceMappings: readers = [] } = await lambda.send(
      new ListEventSourceMappingsCommand({ EventSourceArn: found.Attributes?.QueueArn }),
    );
    if (readers.every(({ State }) => State?.startsWith('Disabl')))
      return [
        fail(
          `no function reads ${name}`,
          readers[0]
            ? `aws lambda update-event-source-mapping --uuid ${readers[0].UUID} --enabled`
            : 'Its event source mapping was deleted. Make it again, or remove the stack and deploy.',
        ),
      ];
    return waiting > BACKLOG
      ? [
          warn(
            `${name} has a backlog of ${waiting} messages`,
            "A first list clears by itself. Otherwise look for throttling in the alarms and the consumer's log.",
          ),
        ]
      : [];
  }

  const queues = Object.entries(outputs).filter(([key]) => /(Queue|DeadLetters)Url$/.test(key));
  const faults = await Promise.all(
    queues.map(([key, url = '']) => faultsOf(url, key.endsWith('DeadLettersUrl'))),
  ).then((each) => each.flat());
  return faults.length > 0 ? faults : [ok('each is read, with no backlog and no dead letters')];
}
