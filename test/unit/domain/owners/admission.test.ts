import { expect, test } from 'vitest';
import { WATCHED_KINDS } from '../../../../shared/domain/owners/kinds/all.ts';
import { explainAdmission } from '../../../../shared/domain/verdict/causes/admission.ts';
import { condition } from '../../../support/objects.ts';
import { workload } from '../../../support/owner-objects.ts';

const explain = (raw) =>
  explainAdmission('ci', { name: 'job-train', ...WATCHED_KINDS.Workload.project(raw) });

const unassigned = (...why) => `couldn't assign flavors to pod set main: ${why.join(', ')}`;
const full = (flavor) => `insufficient unused quota for cpu in flavor ${flavor}, 2 more needed`;
const small = (flavor) =>
  `insufficient quota for memory in flavor ${flavor}, previously considered podsets requests (0) + current podset request (9Gi) > maximum capacity (8Gi)`;

test.each([
  ['Misconfigured', "LocalQueue gpus doesn't exist", 'config-error', /create the queue/],
  ['Inadmissible', "ClusterQueue main doesn't exist", 'config-error', /create the queue/],
  ['ExceedsMaxQuota', unassigned(small('a')), 'config-error', /Ask for less/],
  ['ExceedsMaxQuota', unassigned(small('a'), full('b')), 'config-error', /Ask for less/],
  ['Pending', unassigned(small('a'), full('a')), 'config-error', /Ask for less/],
  ['Pending', "Workload namespace doesn't match ClusterQueue selector", 'config-error', /namespaceSelector/],
  ['Pending', unassigned('resource gpu unavailable in ClusterQueue'), 'config-error', /No flavor/],
  [
    'Pending',
    'resources validation failed: requests must not exceed limits',
    'config-error',
    /Fix the workload/,
  ],
  ['WaitingForQuota', unassigned(full('a')), 'gated', /queue "gpus": insufficient unused .* flavor a\./],
  ['Pending', unassigned(small('a'), full('b')), 'gated', /Waiting its turn/],
  ['Pending', unassigned('untolerated taint spot in flavor a', full('b')), 'gated', /Waiting its turn/],
  ['Suspended', 'ClusterQueue main is inactive', 'gated', /admits nothing for now: ClusterQueue main/],
])('%s: %s', (reason, message, kind, words) => {
  const finding = explain(workload([condition('QuotaReserved', 'False', reason, message)]));
  expect(finding.kind).toBe(kind);
  expect(`${finding.summary} ${finding.hint}`).toMatch(words);
});

const reserved = condition('QuotaReserved', 'True');
const evicted = condition('Evicted', 'True', 'Preempted', 'Preempted to accommodate a workload');
const admissionChecks = [{ name: 'nodes', state: 'Pending', message: 'provisioning' }];

test.each([
  ['reserved', workload([reserved]), /about to start it/],
  ['checked', workload([reserved], { status: { admissionChecks } }), /admission check: nodes: provisioning/],
  ['evicted, with its quota', workload([reserved, evicted]), /back in its queue/],
  ['deactivated, with its quota', workload([reserved, evicted], { spec: { active: false } }), /deactivated/],
  [
    'requeued',
    workload([condition('QuotaReserved', 'False', 'Pending', evicted.message), evicted]),
    /"gpus"\.$/,
  ],
])('a workload that is %s', (_, raw, words) => {
  expect(explain(raw)).toMatchObject({ kind: 'gated', summary: expect.stringMatching(words) });
});
