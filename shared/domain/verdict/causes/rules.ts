import { hasFailed, latestExit } from '../../facts/containers.ts';
import { hasEndedWell } from '../evidence.ts';
import { deleted } from './deletion.ts';
import { disruptedByOther, evictedByApi, evictedByAutoscaler, evictedByTaint } from './eviction.ts';
import { endedUnseen, explainExit } from './exits.ts';
import { firstFinding, type Rule } from './finding.ts';
import { deadlineExceeded, evictedByKubelet, nodeShutDown, rejected } from './kubelet.ts';
import { lastSeenFailing } from './last-events.ts';
import {
  collectedFromDeadNode,
  deletedFromDeadNode,
  evictedFromDeadNode,
  killedByReboot,
  nodeIsDown,
  nodeWasDown,
  vanishedWithNode,
} from './node-loss.ts';
import { evictedOnNotice, killedOnNotice } from './notice.ts';
import { cannotCreate, configMissing, gated, initFailing, probeFailing } from './obstacles.ts';
import {
  claimFailing,
  gangUnschedulable,
  notAdmitted,
  notCreated,
  ownerGaveUp,
  ownerPastDeadline,
} from './owners.ts';
import {
  evictedByVolcano,
  preemptedByKubelet,
  preemptedByKueue,
  preemptedByScheduler,
  preemptedByYuniKorn,
} from './preemption.ts';
import { imageUnavailable, slowPull } from './pulls.ts';
import { failedByScheduler, heldBeforeQueue, queued, unschedulable } from './scheduling.ts';
import { setupFailing } from './setup.ts';

/** The first rule that answers names the cause, so a root cause stands above its symptoms. */

const endedByItself: Rule = (evidence) => {
  const { container, exit } = evidence.end ?? {};
  if (container && exit) return explainExit(evidence, container, exit);
  return hasEndedWell(evidence) ? { kind: 'completed', summary: 'Completed.' } : undefined;
};

const mainExited: Rule = (evidence) => {
  const { main } = evidence;
  const exit = main && latestExit(main);
  return exit && explainExit(evidence, main, exit);
};

const mainFailed: Rule = (evidence) => {
  const finding = mainExited(evidence);
  return finding?.kind === 'completed' ? undefined : finding;
};

/** The kubelet says that the pod has failed seconds before it has stopped the containers. */
const beingStopped: Rule = (evidence) =>
  evidence.ready?.reason === 'PodFailed' || evidence.pod.reason
    ? firstFinding([preemptedByKubelet, nodeShutDown, evictedByKubelet, deadlineExceeded], evidence)
    : undefined;

const otherContainerFailed: Rule = (evidence) => {
  const container = evidence.pod.containers.find(
    (each) => each.role !== 'init' && hasFailed({ ...each, exit: latestExit(each) }),
  );
  const exit = container && latestExit(container);
  return exit && explainExit(evidence, container, exit);
};

/** Why a pod ended, is ending, or is gone. */
export const ENDINGS: Rule[] = [
  rejected,
  preemptedByKueue,
  evictedByVolcano,
  preemptedByYuniKorn,
  failedByScheduler,
  preemptedByScheduler,
  preemptedByKubelet,
  nodeShutDown,
  evictedByKubelet,
  deadlineExceeded,
  collectedFromDeadNode,
  evictedFromDeadNode,
  evictedByTaint,
  evictedByAutoscaler,
  evictedByApi,
  deletedFromDeadNode,
  vanishedWithNode,
  evictedOnNotice,
  disruptedByOther,
  ownerPastDeadline,
  ownerGaveUp,
  deleted,
  killedByReboot,
  killedOnNotice,
  endedByItself,
  endedUnseen,
  lastSeenFailing,
];

/** What is in the way of a pod that lives and is not ready. */
export const OBSTACLES: Rule[] = [
  notCreated,
  beingStopped,
  nodeIsDown,
  nodeWasDown,
  notAdmitted,
  gated,
  claimFailing,
  gangUnschedulable,
  unschedulable,
  imageUnavailable,
  configMissing,
  cannotCreate,
  killedByReboot,
  mainFailed,
  initFailing,
  otherContainerFailed,
  mainExited,
  setupFailing,
];

/** Part of any start, and a cause only once the pod is stuck or has been ready before. */
export const DELAYS: Rule[] = [probeFailing, slowPull, queued, heldBeforeQueue];
