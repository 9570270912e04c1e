/** The conditions by which health checkers say that a node is broken. Add a row for another checker's. */

import { type Json, string, time } from '../../lib/json.ts';
import { FATAL_XIDS } from '../logs/signals.ts';
import type { NodeProblem } from '../snapshots/types.ts';
import { word } from './project-common.ts';

interface Row {
  type: RegExp;
  reason?: RegExp;
  part: NodeProblem['part'];
  /** It can end a container that runs. With `by-xid`, only if it names a fatal Xid. */
  kills?: true | 'by-xid';
}

/** The types of EKS's monitoring agent, for which False is the fault. For all others it is True. */
const EKS = /^(AcceleratedHardware|Kernel|Networking|ContainerRuntime|Storage)Ready$/;

/** The first row that matches counts. */
const ROWS: Row[] = [
  // EKS
  { type: /^AcceleratedHardwareReady$/, reason: /^NvidiaXID/, part: 'GPU', kills: 'by-xid' },
  {
    type: /^AcceleratedHardwareReady$/,
    reason: /^Nvidia(DoubleBit|NVLink|DeviceCount|Fabric)/,
    part: 'GPU',
    kills: true,
  },
  { type: /^AcceleratedHardwareReady$/, reason: /^Neuron/, part: 'accelerator' },
  { type: /^AcceleratedHardwareReady$/, part: 'GPU' },
  { type: /^NetworkingReady$/, reason: /^(InterfaceNot|MissingLoopback)/, part: 'network', kills: true },
  { type: /^NetworkingReady$/, part: 'network' },
  { type: /^KernelReady$/, part: 'kernel' },
  { type: /^StorageReady$/, part: 'disk' },
  // GKE, AKS and NVSentinel
  { type: /^(XidCriticalError|(GPU)?XIDErrors|SysLogsXIDError)$/, part: 'GPU', kills: 'by-xid' },
  {
    type: /^(GPUMissing|NVLinkStatusInactive|SysLogs(SXIDError|GPUFallenOff)|Gpu(Mem|Nvlink|Pcie)Watch)$/,
    part: 'GPU',
    kills: true,
  },
  { type: /^(GPUClockThrottling|UnhealthyNvidiaDevicePlugin|Gpu\w+Watch)$/, part: 'GPU' },
  { type: /^IBLinkFlapping$/, part: 'network', kills: true },
  // node-problem-detector, with what AKS and GKE add to it
  { type: /^(ReadonlyFilesystem|XfsShutdown|FilesystemCorruptionProblem)$/, part: 'disk', kills: true },
  { type: /^(DiskBadBlock|CorruptDockerOverlay2)$/, part: 'disk' },
  { type: /^CperHardwareErrorFatal$/, part: 'hardware', kills: true },
  {
    type: /^(KernelDeadlock|ContainerRuntime(Unhealthy|Problem|Ready)|Frequent(Containerd|Docker)Restart)$/,
    part: 'runtime',
    kills: true,
  },
  { type: /^(Kubelet(Unhealthy|Problem)|FrequentKubeletRestart)$/, part: 'kubelet' },
  { type: /^Frequent\w+$/, part: 'kernel' },
  { type: /^NTPProblem$/, part: 'clock' },
];

/** As in `NvidiaXID79Error`, `{"79":true}`, `ErrorCode:79` and `Xid (PCI:0000:02:00): 79`. */
const XID = /(?:XID|"(?=\d+":true)|ErrorCode:|\bXid(?: \([^)]{0,40}\)| errors?)?:? )(\d{1,3})(?!\d)/gi;

/** The message may quote the kernel's log, so only the number of an Xid is taken from it. */
export function problemIn(raw: Json): NodeProblem | undefined {
  const [type = '', reason = ''] = [word(raw.type), word(raw.reason)];
  const isOfEks = EKS.test(type);
  // YAML reads an unquoted True or False as a boolean.
  if (raw.status !== (isOfEks ? 'False' : 'True') && raw.status !== !isOfEks) return undefined;
  const row = ROWS.find((each) => each.type.test(type) && (each.reason?.test(reason) ?? true));
  if (!row) return undefined;

  const said = row.kills === 'by-xid' ? `${reason} ${string(raw.message)?.slice(0, 2000)}` : '';
  const xids = [...said.matchAll(XID)].map(([, number]) => Number(number));
  const fatal = xids.find((xid) => FATAL_XIDS.includes(xid));
  const xid = fatal ?? xids[0];
  return {
    type,
    detail: xid ? `Xid ${xid}` : isOfEks ? reason.match(/^\w{1,60}$/)?.[0] : undefined,
    part: row.part,
    kills: row.kills === true || fatal !== undefined || undefined,
    since: time(raw.lastTransitionTime),
  };
}

/** Completes "Node x reports". */
export const describeProblem = ({ type, detail, part }: NodeProblem): string =>
  `a fault of its ${part} (${EKS.test(type) ? `${type} is False` : type}${detail ? `, ${detail}` : ''})`;
