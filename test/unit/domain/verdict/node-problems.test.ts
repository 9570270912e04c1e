import { describe, it } from 'vitest';
import { check, condition, exited, killed, node, pod, type Row, recorded } from '../../../support/objects.ts';

const GPU = { resources: { limits: { 'nvidia.com/gpu': 1 } } };
/** It ended 20 seconds ago. */
const failed = ({ code = 1, reason = 'Error', message = undefined, spec = GPU, ran = 3000 } = {}) =>
  killed({ spec, state: { terminated: { ...exited(code, reason, 20, ran).terminated, message } } });
const sick = (...args: Parameters<typeof condition>) => node({ conditions: [condition(...args)] });
const offTheBus = (at = 25) => sick('AcceleratedHardwareReady', 'False', 'NvidiaXID79Error', undefined, at);
const BLAMED = ['failed/node-fault', { retryable: true, work: 'interrupted' }] as const;
const NAMED = ['failed/exit-error', { retryable: false, summary: /not known to be the cause/ }] as const;
const IGNORED = ['failed/exit-error', { retryable: false, summary: /code 1\.$/ }] as const;

describe("a node's health condition", () => {
  it.each<Row>([
    [
      'is a risk',
      [pod(), offTheBus()],
      'ready',
      { risk: { reason: 'AcceleratedHardwareReady' }, summary: /Xid 79/ },
    ],
    ['True is health for EKS', [pod(), sick('KernelReady', 'True')], 'ready', { risk: null }],
    ['Unknown is no fault', [pod(), sick('KernelReady', 'Unknown')], 'ready', { risk: null }],
    ['False is health for the rest', [pod(), sick('GpuMemWatch', 'False')], 'ready', { risk: null }],
    ['EKS', [failed(), offTheBus()], ...BLAMED],
    ['GKE', [failed(), sick('XidCriticalError', 'True', '{"31":true,"48":true}')], ...BLAMED],
    ['AKS', [failed(), sick('GPUMissing', 'True')], ...BLAMED],
    [
      'NVSentinel',
      [
        failed(),
        sick('SysLogsXIDError', 'True', 'SysLogsXIDErrorIsNotHealthy', 'ErrorCode:119 PCI:0002:00:00'),
      ],
      ...BLAMED,
    ],
    ['node-problem-detector', [failed({ spec: {} }), sick('ReadonlyFilesystem', 'True')], ...BLAMED],
    ['noticed just after the end', [failed(), offTheBus(1)], ...BLAMED],
    ['since repaired', [recorded(24, offTheBus()), recorded(19, failed()), recorded(5, node())], ...BLAMED],
    [
      'a runtime that lost the container',
      [failed({ reason: 'Unknown' }), sick('ContainerRuntimeUnhealthy', 'True')],
      ...BLAMED,
    ],
    ['a runtime, and a plain exit', [failed(), sick('ContainerRuntimeUnhealthy', 'True')], ...NAMED],
    ["an application's Xid", [failed(), sick('XidCriticalError', 'True', '{"31":true}')], ...NAMED],
    ['a disputed Xid', [failed(), sick('AcceleratedHardwareReady', 'False', 'NvidiaXID63Error')], ...NAMED],
    ['a hot GPU', [failed(), sick('GpuThermalWatch', 'True')], ...NAMED],
    ['long outlived', [failed(), offTheBus(1000)], ...NAMED],
    ['older than the run', [failed({ ran: 30 }), offTheBus(100)], ...NAMED],
    [
      'a failed test',
      [failed({ message: 'FAILED tests/a.py::test_b - assert 1 == 2' }), offTheBus()],
      ...NAMED,
    ],
    ['a missing command', [failed({ code: 127 }), offTheBus()], ...NAMED],
    ['a pod with no GPU', [failed({ spec: {} }), offTheBus()], ...IGNORED],
    ['long after the end', [killed({ spec: GPU, state: exited(1, 'Error', 500) }), offTheBus()], ...IGNORED],
    ['an OOM kill', [failed({ code: 137, reason: 'OOMKilled' }), offTheBus()], 'failed/oom-killed'],
  ])('%s', check);
});

describe('another container', () => {
  const beside = (code, db, metadata = {}) => [
    killed({ state: exited(code), others: { db: { state: db } }, metadata }),
  ];
  const executor = { labels: { 'spark-role': 'executor' } };
  it.each<Row>([
    [
      'failed first',
      beside(1, exited(2, 'Error', 30)),
      'failed/exit-error',
      { cause: { container: 'runner' }, summary: /db had exited with code 2/ },
    ],
    ['failed afterwards', beside(1, exited(143, 'Error', 10)), ...IGNORED],
    [
      'failed beside work that passed',
      beside(0, exited(2)),
      'succeeded/completed',
      { summary: /db exited with code 2/ },
    ],
    [
      'keeps the pod alive',
      [pod({ state: exited(0), others: { proxy: {} } })],
      'succeeded/completed',
      { summary: /proxy still runs/ },
    ],
    [
      "does not share its tool's exit codes",
      [pod({ others: { db: { state: exited(52) } }, metadata: executor })],
      'unready/exit-error',
      { summary: /code 52\.$/ },
    ],
  ])('%s', check);
});
