import { expect, test } from 'vitest';
import { afterAttempt } from '../../../functions/notify/delivery/deliver.ts';
import { sinkLimiter } from '../../../functions/notify/delivery/sink-limiter.ts';
import { stoppedClock } from '../../support/clock.ts';

test('a delivery backs off from 1 s to 5 minutes, and is given up after 24 hours', () => {
  const waits = [];
  let delivery = { status: 'pending', attempts: 0, dueAt: 0, giveUpAt: 86_400_000 };
  while (delivery.status === 'pending') {
    const at = delivery.dueAt;
    delivery = afterAttempt(
      { ...delivery, attempts: delivery.attempts + 1 },
      { outcome: 'retry', answer: '503' },
      at,
    );
    if (delivery.dueAt) waits.push(delivery.dueAt - at);
  }
  expect(waits[0]).toBeGreaterThanOrEqual(1000);
  expect(waits[0]).toBeLessThanOrEqual(1200);
  expect(Math.max(...waits)).toBe(300_000);
  expect(waits.reduce((a, b) => a + b)).toBeGreaterThan(86_400_000 - 300_000);
  expect(delivery).toMatchObject({ status: 'failed', answer: '503' });
});

test('a sink that hung is left alone for a while; one that is merely slow, or another, is not', async () => {
  const clock = stoppedClock(0);
  const limiter = sinkLimiter(clock);
  const taking = (ms, outcome) => async () => {
    clock.advance(ms);
    return { outcome, answer: '' };
  };
  await limiter('slow', taking(9500, 'delivered'));
  await limiter('hung', taking(10_000, 'retry'));

  expect(await limiter('slow', taking(0, 'delivered'))).toBeUndefined();
  const turnAt = await limiter('hung', taking(0, 'delivered'));
  expect(turnAt).toBeGreaterThanOrEqual(clock.now() + 20_000);
  clock.advance(Math.ceil(turnAt - clock.now()));
  expect(await limiter('hung', taking(0, 'delivered'))).toBeUndefined();
});
