import { randomUUID } from 'node:crypto';
import type { Verdict } from '../../../shared/contract.ts';
import { type Alert, alone, messageId } from '../../../shared/domain/records/message.ts';
import type { Config, SinkConfig } from '../../../shared/domain/settings/types.ts';
import { toCause } from '../../../shared/domain/verdict/outcome.ts';
import { digest } from '../../../shared/lib/digest.ts';
import { iso } from '../../../shared/lib/time.ts';

/** Has the shape of the sink's real alerts, and says in words that it is a test. */
export function sampleAlert({ cluster, pools, publicUrl }: Config, sink: SinkConfig, now: number): Alert {
  const id = `test_${digest(randomUUID())}`;
  const pool = sink.pools?.[0] ?? pools[0]?.name ?? null;
  const pod: Verdict = {
    cluster,
    pool,
    namespace: 'example',
    name: 'podvigil-test',
    uid: id,
    node: null,
    ip: null,
    port: null,
    owner: null,
    labels: {},
    team: 'example',
    job: null,
    image: null,
    startedAt: null,
    requests: null,
    state: 'failed',
    since: iso(now),
    cause: toCause({ kind: 'oom-killed', reason: 'OOMKilled', container: 'runner', exitCode: 137 }),
    selectable: false,
    stopped: true,
    retryable: false,
    work: 'failed',
    restarts: 0,
    risk: null,
    deadline: null,
    summary: 'This is a test from podvigil; no pod died.',
    lastKnown: 'Ready',
    hint: 'There is nothing to do.',
  };
  const common = {
    time: iso(now),
    cluster,
    pool,
    cause: pod.cause,
    summary: pod.summary,
    action: null,
    hint: pod.hint,
    count: 1,
    link: publicUrl,
    test: true,
    thread: alone(id),
  } as const;
  return sink.per === 'pod'
    ? { ...common, pods: [pod], id, type: 'dev.podvigil.pod.failed' }
    : {
        ...common,
        pods: [pod],
        id: messageId(id, 1),
        type: 'dev.podvigil.incident.opened',
        incident: { id, status: 'opened', scope: 'namespace example', openedAt: iso(now) },
      };
}
