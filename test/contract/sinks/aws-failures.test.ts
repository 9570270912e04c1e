import { beforeEach, expect, test, vi } from 'vitest';
import { startReceiver } from './receiver.ts';
import { podAlert } from './samples.ts';

const SNS = { type: 'sns', topicArn: 'arn:aws:sns:us-east-1:123456789012:alerts' } as const;
const EVENTBRIDGE = { type: 'eventbridge', eventBus: 'ops' } as const;

// A sink keeps its client, and the client its endpoint.
beforeEach(() => {
  vi.resetModules();
});

async function sendTo(settings, answer) {
  const { url, requests } = await startReceiver(answer);
  vi.stubEnv('AWS_ENDPOINT_URL', url);
  const { send } = await import('./samples.ts');
  const result = await send(podAlert(), settings);
  expect(requests).toHaveLength(1);
  return result;
}

test.each([
  [400, 'KMSThrottling', 'retry'],
  [500, 'InternalError', 'retry'],
  [403, 'ExpiredToken', 'retry'],
  [400, 'InvalidParameter', 'rejected'],
  [400, 'KMSDisabled', 'retry'],
  [403, 'AuthorizationError', 'retry'],
])('SNS %i %s: %s', async (status, code, outcome) => {
  const xml = `<ErrorResponse><Error><Code>${code}</Code><Message>no</Message></Error></ErrorResponse>`;
  expect(await sendTo(SNS, (response) => response.writeHead(status).end(xml))).toEqual({
    outcome,
    answer: expect.stringContaining(code),
  });
});

test.each([
  ['ThrottlingException', 'retry'],
  ['InternalFailure', 'retry'],
  ['NotAuthorizedForSourceException', 'retry'],
  ['MalformedDetail', 'rejected'],
])('EventBridge 200 that hides %s: %s', async (ErrorCode, outcome) => {
  const body = JSON.stringify({ FailedEntryCount: 1, Entries: [{ ErrorCode, ErrorMessage: 'no' }] });
  expect(await sendTo(EVENTBRIDGE, (response) => response.end(body))).toEqual({
    outcome,
    answer: `${ErrorCode}: no`,
  });
});

test('a dropped connection is retried', async () => {
  expect((await sendTo(SNS, (response) => response.destroy())).outcome).toBe('retry');
});
