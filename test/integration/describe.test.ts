import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { explainFile } from '../../offline/explain-file.ts';
import { saved } from '../support/cases.ts';
import { ago, status } from '../support/kubelet.ts';
import { tool } from '../support/tools.ts';
import { newWorld, withCluster } from '../support/world.ts';

withCluster('real kubectl', () => {
  test.skipIf(!tool('kubectl'))('describe gives the verdicts that -o json gives', async () => {
    const { plane, kubelet, folder } = await newWorld();
    const { container, condition, exit } = status;
    const runner = { name: 'runner', image: 'runner:1' };
    const create = async (name, initial, options = {}, ...events) => {
      const pod = await kubelet.create(name, { startTime: ago(), ...initial }, options);
      for (const [reason, message] of events) await kubelet.emit(pod, reason, message);
    };

    const script = 'cat <<E\n```\n$ kubectl get pods\nState: Terminated\nEvents:\nE';
    await create('ready', status.ready(), {
      metadata: { annotations: { script } },
      spec: { containers: [{ ...runner, args: [script], env: [{ name: 'State', value: script }] }] },
    });
    await create('succeeded', status.succeeded());
    await create('exit', status.failed({ code: 2, message: 'make: failed\n$ exit\nReason: none' }));
    await create('oom', status.failed({ code: 137, reason: 'OOMKilled' }), {
      spec: { containers: [{ ...runner, resources: { limits: { memory: '1Gi', cpu: '2' } } }] },
    });
    await create('probe', status.failed({ code: 143 }), {}, ['Unhealthy', 'Liveness probe failed: 500']);
    await create('evicted', {
      phase: 'Failed',
      reason: 'Evicted',
      message: 'The node was low on resource: memory.',
    });
    const missing = 'secret "token" not found';
    await create('secret', status.waiting('CreateContainerConfigError', missing), {}, [
      'Failed',
      `Error: ${missing}`,
    ]);
    await create('pull', status.waiting('ImagePullBackOff'), {}, [
      'Failed',
      'Failed to pull image "runner:1": not found',
    ]);
    const full = '0/1 nodes are available: 1 Insufficient cpu.';
    const unschedulable = condition('PodScheduled', 'False', { reason: 'Unschedulable', message: full });
    await create('unschedulable', { conditions: [unschedulable] }, { node: '' }, ['FailedScheduling', full]);
    const looping = container(
      { waiting: { reason: 'CrashLoopBackOff' } },
      { restartCount: 5, lastState: exit() },
    );
    await create(
      'loop',
      { ...status.unready(), containerStatuses: [looping] },
      { spec: { restartPolicy: 'Always' } },
    );
    await create(
      'sidecar',
      { ...status.succeeded(), initContainerStatuses: [container(exit({ code: 143 }), { name: 'proxy' })] },
      { spec: { initContainers: [{ name: 'proxy', image: 'proxy:1', restartPolicy: 'Always' }] } },
    );
    await create('preempted', status.ready(), {}, ['Preempted', 'Preempted by ci/urgent on node a']);
    await kubelet.delete('preempted', 600);

    const verdictsFrom = async (...args) => {
      const flags = ['--kubeconfig', plane.kubeconfig, '--cache-dir', folder, '-n', kubelet.namespace];
      const { stdout } = await promisify(execFile)(tool('kubectl'), [...flags, ...args]);
      const found = await explainFile(saved(stdout), { now: Date.now(), container: 'runner' });
      // `describe` prints no UID, and rounds its ages.
      return found.map(({ verdict: { uid: _uid, since: _since, deadline: _deadline, ...rest } }) => rest);
    };
    const fromJson = await verdictsFrom('get', 'pods,events', '-o', 'json');
    expect(fromJson).toHaveLength(12);
    expect(await verdictsFrom('describe', 'pods')).toEqual(fromJson);
  });
});
