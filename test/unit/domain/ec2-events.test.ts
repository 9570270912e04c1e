import { describe, expect, it } from 'vitest';
import { configFrom } from '../../../shared/config/load.ts';
import { noticesFromEc2 } from '../../../shared/domain/facts/ec2-events.ts';
import { instanceOf } from '../../../shared/domain/facts/instances.ts';
import { mergeNode, noNodeFacts } from '../../../shared/domain/facts/merge-node.ts';
import { mergePod, noFacts } from '../../../shared/domain/facts/merge-pod.ts';
import { observeNode, observeNodeGone, observePod } from '../../../shared/domain/facts/observe.ts';
import { decideReap } from '../../../shared/domain/reaping/decide.ts';
import { changedInstances } from '../../../shared/domain/records/instance.ts';
import { judgeInPool } from '../../../shared/domain/verdict/judge-in-pool.ts';
import { DAY, iso, MINUTE, SECOND } from '../../../shared/lib/time.ts';
import { ec2 } from '../../support/ec2.ts';
import { ago, condition, downNode, NOW, node, pod, running } from '../../support/objects.ts';

const now = Date.parse(NOW);
const [ID, OTHER] = ['i-0457d1e6522ad899c', 'i-0bbbbbbbbbbbbbbbb'];
const at = now - 30 * SECOND;
const spec = (id = ID) => ({ providerID: `aws:///us-east-1d/${id}` });
const up = node({ spec: spec() });
const successor = node({
  spec: spec(OTHER),
  bootID: 'boot-2',
  metadata: { uid: 'node-2', creationTimestamp: ago(60) },
});
const reap = { mode: 'on', force: true, failedAfter: '0', stuckAfter: '0' };
const config = configFrom({
  pools: { runners: { namespace: 'ci', selector: '!other', container: 'runner', reap } },
});
const stamp = (rv) => ({ epoch: 0, rv: String(rv), at: now });

/** `null` is the node's deletion. */
const factsOf = (nodes) =>
  nodes
    .map((raw, i) =>
      raw
        ? observeNode(raw, { ...stamp(i + 1), at: now - MINUTE })
        : observeNodeGone('worker-1', stamp(i + 1)),
    )
    .reduce(mergeNode, noNodeFacts('worker-1'));

function judged(events, { nodes = [up], raw = pod(), when = now } = {}) {
  const nodeFacts = events
    .flatMap((event) => noticesFromEc2(event, now))
    .reduce((facts, event) => mergeNode(facts, { type: 'node-event', event }), factsOf(nodes));
  const seen = observePod(raw, stamp(1), config.pools);
  const judgement = judgeInPool(config, mergePod(noFacts(seen.ref), seen), nodeFacts, when);
  const { decision } = decideReap(seen.pod, judgement, judgement.pool, when);
  return { ...judgement.verdict, nextChangeAt: judgement.nextChangeAt, decision };
}

const bareHook = { ...ec2.scaleIn(ID, at).detail, Time: iso(at) };
const NOTICES = [
  ['SpotInterruption', ec2.spot(ID, at), false, at + 2 * MINUTE],
  ['SpotInterruption', ec2.spot(ID, at, 'hibernate'), false, at],
  ['CapacityReservationInstanceInterrupted', ec2.reservation(ID, at), false, at + 2 * MINUTE],
  ['RebalanceRecommendation', ec2.rebalance(ID, at), true],
  ['InstanceStopping', ec2.state(ID, at, 'stopping'), false, at],
  ['InstanceTerminating', ec2.state(ID, at, 'shutting-down'), false, at],
  ['ASGLifecycle', ec2.scaleIn(ID, at), false],
  ['ASGLifecycle', bareHook, false],
  ['ScheduledChange', ec2.health(ID, at, now + 14 * DAY), true],
];

describe("EC2's notices", () => {
  it.each(NOTICES)('%s is a risk (%#)', (reason, event, selectable, deadline = undefined) => {
    expect(judged([event])).toMatchObject({
      state: 'ready',
      selectable,
      risk: { reason },
      deadline: deadline ? iso(deadline) : null,
    });
    expect(judged([event], { when: now + 15 * DAY })).toMatchObject({ selectable: true, risk: null });
  });

  it.each([
    ec2.state(ID, at, 'running'),
    ec2.health(ID, at, now, { service: 'RDS' }),
    ec2.health(ID, at, now, { eventTypeCategory: 'issue' }),
    { ...bareHook, LifecycleTransition: 'autoscaling:EC2_INSTANCE_LAUNCHING' },
    { Event: 'autoscaling:TEST_NOTIFICATION' },
    { ...ec2.spot(ID, at), source: 'someone.else' },
  ])('other events are none (%#)', (event) => expect(noticesFromEc2(event, now)).toEqual([]));

  it.each([
    [undefined, /not an EventBridge event/],
    [{ ...ec2.spot(ID, at), time: 'soon' }, /no time/],
    [ec2.spot('a|b', at), /no instance id/],
  ])('a broken one is refused (%#)', (event, message) =>
    expect(() => noticesFromEc2(event, now)).toThrow(message),
  );

  it('a later warning supplies the deadline', () =>
    expect(judged([ec2.scaleIn(ID, at - SECOND), ec2.spot(ID, at)]).deadline).toBe(iso(at + 2 * MINUTE)));

  it('a scheduled change dooms the node shortly before its start, unless it is closed', () => {
    const start = now + DAY;
    const planned = ec2.health(ID, at, start);
    const cordoned = node({ spec: { ...spec(), unschedulable: true } });
    const { nextChangeAt: when } = judged([planned], { nodes: [cordoned] });
    expect(when).toBe(start - 10 * MINUTE);
    expect(judged([planned], { when })).toMatchObject({ selectable: false, deadline: iso(start) });
    const closed = ec2.health(ID, now, start, { statusCode: 'closed' });
    expect(judged([closed, planned], { when }).risk).toBeNull();
  });

  it('a terminated instance loses its pods at once, and the summary names the first notice', () => {
    const events = [ec2.state(ID, at, 'terminated'), ec2.spot(ID, at - 2 * MINUTE)];
    for (const nodes of [[up], [downNode(10, spec())], [up, null], [up, null, successor]])
      expect(judged(events, { nodes })).toMatchObject({
        state: 'lost',
        retryable: true,
        summary: expect.stringContaining('spot interruption'),
      });
  });

  it('a stop lapses, and is over once the node is back', () => {
    const stopped = [ec2.state(ID, at, 'stopping'), ec2.state(ID, at, 'stopped')];
    const { state, nextChangeAt: when } = judged(stopped);
    expect([state, judged(stopped, { when }).state]).toEqual(['lost', 'ready']);
    const back = node({
      spec: spec(),
      conditions: [condition('Ready', 'True', 'KubeletReady', undefined, 5)],
    });
    expect(judged(stopped, { nodes: [back] })).toMatchObject({ state: 'ready', risk: null });
  });

  it('none touches the next instance of that name', () => {
    const raw = pod({ age: 50, state: running(45) });
    const late = [ec2.spot(ID, at), ec2.state(ID, at, 'terminated')];
    expect(judged(late, { nodes: [up, successor], raw })).toMatchObject({ state: 'ready', risk: null });
    expect(judged(late, { nodes: [up, successor, null], raw }).summary).not.toContain('notice');
  });

  it('none justifies a delete, even with force on', () => {
    const off = ['stopped', 'terminated'].map((state) => ec2.state(ID, at, state));
    for (const event of [...NOTICES.map(([, each]) => each), ...off])
      for (const nodes of [[up], [downNode(10, spec())]])
        for (const raw of [pod(), pod({ deleted: [20, 30] })])
          for (const when of [now, now + DAY])
            expect(judged([event], { nodes, raw, when }).decision).toBe('keep');
    expect(judged(off, { nodes: [up, null] }).decision).toBe('due');
  });
});

describe('the instance of a node', () => {
  it.each([
    [`aws:///us-east-1d/${ID}`, ID],
    ['aws:///us-east-1d/0123abcd/fargate-ip-192-0-2-1.ec2.internal', undefined],
    ['gce://project/zone/i-1', undefined],
  ])('%s', (providerId, id) => expect(instanceOf({ providerId })).toBe(id));

  it('is written once, and kept for a day after its node', () => {
    const change = (before, next) => changedInstances(factsOf(before), factsOf([...before, next]), now);
    const retired = [ID, { node: 'worker-1', expiresAt: now + DAY }];
    expect(change([node()], up)).toEqual([[ID, { node: 'worker-1' }]]);
    expect(change([up], downNode(10, spec()))).toEqual([]);
    expect(change([up], null)).toEqual([retired]);
    expect(change([up], successor)).toEqual([retired, [OTHER, { node: 'worker-1' }]]);
  });
});
