import {
  CreateQueueCommand,
  GetQueueAttributesCommand,
  SendMessageCommand,
  SQSClient,
} from '@aws-sdk/client-sqs';
import { expect, test } from 'vitest';
import { awsClientOptions } from '../../shared/adapters/aws/client-options.ts';
import { iso, MINUTE } from '../../shared/lib/time.ts';
import { createAwsStack } from '../support/aws-stand-ins.ts';
import { ec2 } from '../support/ec2.ts';
import { status, unique } from '../support/kubelet.ts';
import { newWorld, withCluster } from '../support/world.ts';

const ID = 'i-0457d1e6522ad899c';

async function setUp(pool) {
  const world = await newWorld();
  const { kubelet } = world;
  await createAwsStack();
  const sqs = new SQSClient(awsClientOptions());
  const { QueueUrl } = await sqs.send(new CreateQueueCommand({ QueueName: unique('interruptions') }));
  await kubelet.patchNode(kubelet.node, { spec: { providerID: `aws:///us-east-1d/${ID}` } });
  await kubelet.create('runner', status.ready());
  const service = await world.start({ pool }, { variables: { PODVIGIL_INTERRUPTIONS_QUEUE_URL: QueueUrl } });
  await service.sees('runner', 'ready');
  const send = (event) => sqs.send(new SendMessageCommand({ QueueUrl, MessageBody: JSON.stringify(event) }));
  const unread = async () => {
    const AttributeNames = ['ApproximateNumberOfMessages', 'ApproximateNumberOfMessagesNotVisible'];
    const { Attributes } = await sqs.send(new GetQueueAttributesCommand({ QueueUrl, AttributeNames }));
    return AttributeNames.reduce((sum, name) => sum + Number(Attributes[name]), 0);
  };
  return { ...world, service, send, unread };
}

withCluster("EC2's notices", () => {
  test('a spot warning drains a pod, and later explains its end', async () => {
    const reap = { mode: 'on', force: true, failedAfter: '0' };
    const { kubelet, clock, service, send } = await setUp({ holdDrains: '1h', reap });
    const lease = (await service.api('POST /v1/pools/runners/leases', { pod: 'runner', ttl: '1h' })).body;
    const isBusy = async () => 'podvigil.dev/busy' in (await kubelet.get('runner')).metadata.labels;
    const renew = async () => (await service.api(`PUT /v1/leases/${lease.id}`)).body;
    expect(await isBusy()).toBe(true);

    const warning = ec2.spot(ID, clock.now());
    await send(warning);
    const deadline = iso(Date.parse(warning.time) + 2 * MINUTE);
    await expect.poll(renew).toMatchObject({ status: 'draining', pod: { deadline, selectable: false } });
    expect((await service.api('GET /v1/pools/runners/select')).body.code).toBe('no-pod-available');
    await expect.poll(isBusy).toBe(false);

    await send(ec2.state(ID, clock.now(), 'terminated'));
    const summary = expect.stringContaining('spot interruption');
    await service.sees('runner', { state: 'lost', summary, reap: { decision: 'keep' } });
    expect(await renew()).toMatchObject({ status: 'broken', summary });
    expect((await kubelet.get('runner')).metadata.deletionTimestamp).toBeUndefined();
  });

  test('a stranger is passed over quietly, rubbish is dropped, and a notice that outlives its node still explains', async () => {
    const { kubelet, clock, service, send, unread } = await setUp({});
    const warning = ec2.spot(ID, clock.now());
    await send(ec2.spot('i-0fffffffffffffff0', clock.now()));
    await send('rubbish');
    await expect.poll(unread).toBe(0);
    expect(await service.pod('runner')).toMatchObject({ risk: null });
    expect(service.lines.filter((line) => /i-0fff|interruptions/.test(line))).toEqual([
      expect.stringContaining('not an EventBridge event'),
    ]);

    await kubelet.deleteNode(kubelet.node);
    await service.sees('runner', 'lost');
    await send(warning);
    await service.sees('runner', { summary: expect.stringContaining('spot interruption') });
  });

  test('a queue that is no URL stops the start', async () => {
    const { start } = await newWorld();
    await expect(
      start({}, { variables: { PODVIGIL_INTERRUPTIONS_QUEUE_URL: 'arn:aws:sqs:x' } }),
    ).rejects.toThrow(/must be the URL/);
  });
});
