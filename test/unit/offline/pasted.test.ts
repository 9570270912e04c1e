import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { dump } from 'js-yaml';
import { describe, expect, it } from 'vitest';
import { explainFile } from '../../../offline/explain-file.ts';
import { UsageError } from '../../../shared/lib/errors.ts';
import { type Answer, faults, saved } from '../../support/cases.ts';

const CASES = join(import.meta.dirname, '../../fixtures/cases');
const PASTED: (Answer & { file: string; now: string })[] = readFileSync(
  join(CASES, 'pasted-expected.jsonl'),
  'utf8',
)
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line));
const textOf = (file: string) => readFileSync(join(CASES, 'pasted', file), 'utf8');

const NOW = '2026-03-01T10:00:00Z';
const FENCE = '```';
const fenced = (text: string) => `${FENCE}console\n${text}\n${FENCE}\n`;

async function explain(text: string, now: string | null = NOW) {
  const warnings: string[] = [];
  const found = await explainFile(saved(text), {
    now: now ? Date.parse(now) : undefined,
    container: 'runner',
    warn: (message) => warnings.push(message),
  });
  const verdicts = found.map(({ verdict }) => verdict);
  const brief = verdicts.map(({ name, state, cause }) => `${name} ${state} ${cause?.kind ?? '-'}`);
  return { verdicts, verdict: verdicts[0], brief, warnings };
}

const date = (time: string) => `Sun, 01 Mar 2026 ${time} +0000`;
const RUNNING = `State:          Running\n      Started:      ${date('09:40:02')}`;
const ended = (code: number, message = '') => `State:          Terminated
      Reason:       Error${message && `\n      Message:      ${message}`}
      Exit Code:    ${code}
      Started:      ${date('09:40:02')}
      Finished:     ${date('09:50:20')}`;
const HEADER = 'Events:\n  Type  Reason  Age  From  Message\n  ----  ------  ---  ----  -------\n';
const SCHEDULED =
  '  Normal   Scheduled  20m  default-scheduler  Successfully assigned ci/runner-0 to worker-1\n';

const described = ({
  name = 'runner-0',
  status = 'Failed',
  state = ended(1),
  ready = 'False',
  events = HEADER + SCHEDULED,
} = {}) => `Name:         ${name}
Namespace:    ci
Node:         worker-1/192.0.2.1
Start Time:   ${date('09:40:00')}
Labels:       app=runner
              tier=ci
Annotations:  note:
                Status: Succeeded
Status:       ${status}
IP:           192.0.2.10
Containers:
  runner:
    Image:          runner:1
    Args:
      echo
    ${state}
    Ready:          ${ready}
    Restart Count:  0
    Requests:
      cpu:     500m
    Environment:
      Ready:  True
Conditions:
  Type           Status
  Ready          ${ready} 
  PodScheduled   True 
${events}`;

describe('known answers', () => {
  it.each(PASTED)('$file', async ({ file, now, ...answer }) => {
    const { verdicts, warnings } = await explain(textOf(file), now);
    expect(verdicts).toHaveLength(file.includes('windows') ? 2 : 1);
    expect(verdicts.flatMap((verdict) => faults(verdict, answer))).toEqual([]);
    expect(warnings).toEqual(
      file.startsWith('dagster') ? [expect.stringContaining('without its Events')] : [],
    );
  });
});

describe('as people paste it', () => {
  const anyText: [string, (text: string) => string][] = [
    ['from Windows', (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`],
    ['indented', (text) => `It dies:\n\n${text.replace(/^/gm, '    ')}\n\nAny ideas?`],
    [
      'on the lines of its fences',
      (text) => `${FENCE}${text.trim().replace(/^```.*\n|\n```$/g, '')}${FENCE}\nHelp!`,
    ],
    ['quoted', (text) => text.replace(/^/gm, '> ')],
    ['in colour', (text) => text.replace(/[\w ]+:/g, '\u001b[33m$&\u001b[0m')],
    [
      'in a report',
      (text) => `<!-- Fill in -->\n### Bug\n- Version: 1.30\n\n${text}\n\n**Expected**: it works`,
    ],
    ...[
      '$',
      '[root@a ~]#',
      'PS C:\\Users\\me>',
      '➜  ci git:(main)',
      '(base) me@a:~$',
      'mac:ci me$',
      '+',
      '',
    ].map((prompt): [string, (text: string) => string] => [
      `between the prompts "${prompt}"`,
      (text) => `${prompt} kubectl get x\n${text}\n${prompt} kubectl get x\n`,
    ]),
  ];
  it.each(anyText)('%s', async (_, change) => {
    for (const { file } of PASTED)
      expect((await explain(change(textOf(file)))).verdicts, file).toEqual(
        (await explain(textOf(file))).verdicts,
      );
  });

  it.each<[string, (text: string) => string]>([
    ['tabs', (text) => text.replace(/ {2,}/g, '\t')],
    ['collapsed spaces', (text) => text.replace(/ +/g, ' ').replace(/^ /gm, '')],
    ['no-break spaces', (text) => text.replaceAll(' ', '\u00a0')],
    ['doubled line breaks', (text) => text.replaceAll('\n', '\n\n')],
  ])('describe with %s', async (_, change) => {
    for (const file of ['vault-init.txt', 'gpu-unschedulable.txt'])
      expect((await explain(change(textOf(file)))).verdicts).toEqual((await explain(textOf(file))).verdicts);
  });

  it('reads every fence of a report, and names those that it cannot', async () => {
    const { brief, warnings } = await explain(
      [
        'What happened:',
        fenced('$ kubectl get pods\nNAME  READY  STATUS\na     0/1    Error'),
        fenced(
          described({ name: 'a' }) +
            '\n\n' +
            described({ name: 'b', status: 'Running', state: RUNNING, ready: 'True' }),
        ),
        'and the log',
        fenced('panic: hunter2'),
        fenced('{"level":"hunter2"}'),
        textOf('fence.yaml'),
      ].join('\n'),
    );
    expect(brief).toEqual(['a failed exit-error', 'b ready -', 'runner-0 failed rejected']);
    expect(warnings).toHaveLength(3);
    expect(warnings[0]).toMatch(/kubectl table at line 4/);
    expect(warnings.join()).not.toContain('hunter2');
  });

  it('leaves a fence, a prompt or a description inside a YAML string alone', async () => {
    const message = `${fenced('$ kubectl get pods')}${described()}`;
    const pod = { kind: 'Pod', metadata: { name: 'a' }, status: { phase: 'Failed', message } };
    for (const text of [dump(pod), fenced(dump(pod))])
      expect((await explain(text)).brief).toEqual(['a failed unknown']);
  });

  it('finds the end of a part wherever a chunk ends', async () => {
    const pod = (name: string) =>
      JSON.stringify({ kind: 'Pod', metadata: { name }, status: { phase: 'Failed' } });
    for (const short of [4200, 4100, 4096, 90, 84, 80, 2])
      expect(
        (await explain(`${pod('a').padEnd(256 * 1024 - short)}\n$ kubectl get x\n${pod('b')}`)).verdicts,
      ).toHaveLength(2);
  });
});

describe('kubectl describe pod', () => {
  it('fills the verdict', async () => {
    expect((await explain(described())).verdict).toMatchObject({
      namespace: 'ci',
      node: 'worker-1',
      ip: '192.0.2.10',
      labels: { app: 'runner', tier: 'ci' },
      image: 'runner:1',
      requests: { cpu: 0.5 },
      state: 'failed',
      since: '2026-03-01T09:50:20Z',
      cause: { container: 'runner', exitCode: 1 },
    });
  });

  it('keeps a message of many lines, whatever they look like', async () => {
    const message = 'building\n$ make\nStatus: Running\n\nReason: none\nError 2';
    expect((await explain(described({ state: ended(2, message) }))).verdict?.cause).toMatchObject({
      reason: 'Error',
      message,
      exitCode: 2,
    });
  });

  it.each([
    [
      'new',
      `${HEADER}  Warning  Unhealthy  9m (x3 over 9m)  kubelet  spec.containers{runner}: Liveness probe failed: no\nanswer`,
    ],
    [
      'middle-aged',
      `${HEADER}  Normal  Scheduled  <unknown>    Successfully assigned\n  Warning  Unhealthy  9m (x3 over 10m)  kubelet, worker-1  Liveness probe failed: no answer`,
    ],
    [
      'old',
      'Events:\n  FirstSeen\tLastSeen\tCount\tFrom\tSubObjectPath\tType\tReason\tMessage\n  10m\t9m\t3\t{kubelet worker-1}\tspec.containers{runner}\tWarning\t\tUnhealthy\tLiveness probe failed: no answer',
    ],
    [
      'separately pasted',
      `${FENCE}\nand its Events:\n${fenced('Warning Unhealthy 9m kubelet Liveness probe failed: no answer')}`,
    ],
  ])('reads %s Events, whose rounded ages fall after the kill', async (_, events) => {
    const { verdict } = await explain(described({ state: ended(137), events }));
    expect(verdict?.cause?.kind).toBe('probe-failed');
    expect(verdict?.summary).toContain('no answer');
  });

  it('is judged as of when it was printed, unless a time is given', async () => {
    const text = described({
      status: 'Running',
      state: RUNNING,
      events: HEADER + SCHEDULED.replace('20m', '45s'),
    });
    expect((await explain(text, null)).verdict?.state).toBe('starting');
    expect((await explain(text)).verdict?.state).toBe('stuck');
  });

  it('tells a pod that stopped being ready from one that never was', async () => {
    const failing = (since: string) =>
      described({
        status: 'Running',
        state: RUNNING,
        events: `${HEADER}  Warning  Unhealthy  <invalid> (x9 over ${since})  kubelet  Readiness probe failed: 503`,
      });
    expect((await explain(failing('90s'))).brief).toEqual(['runner-0 unready probe-failed']);
    expect((await explain(failing('19m'))).brief).toEqual(['runner-0 stuck probe-failed']);
  });

  it.each([
    ['lasts 5m', '09:55:00'],
    ['lasts <invalid>', '10:00:50'],
    [`expires ${date('10:00:10')}`, '10:00:10'],
  ])('dates the deadline of Terminating (%s)', async (when, deadline) => {
    const status = `Terminating (${when})\nTermination Grace Period:  60s`;
    const events = `${HEADER}  Normal  Killing  10s  kubelet  Stopping container runner`;
    expect((await explain(described({ status, state: RUNNING, events }))).verdict).toMatchObject({
      state: 'terminating',
      deadline: `2026-03-01T${deadline}Z`,
    });
  });

  it("takes a waiting container's message from its Event", async () => {
    const state = 'State:  Waiting\n      Reason:  CreateContainerConfigError';
    const events = `${HEADER}  Warning  Failed  5s (x8 over 19m)  kubelet  Error: secret "token" not found`;
    expect((await explain(described({ status: 'Pending', state, events }))).verdict?.summary).toContain(
      'secret "token" not found',
    );
  });

  it.each(['Status:       F', 'Containers:', '  runner:', '    State:'])(
    'reads an excerpt from "%s" on',
    async (start) => {
      expect((await explain(described().slice(described().indexOf(start)))).brief).toEqual([
        'runner-0 failed exit-error',
      ]);
    },
  );

  it('reads a pod whose middle is left out, unless it runs', async () => {
    const top = 'Name:  a\nNamespace:  ci\n';
    const full = '  Warning  FailedScheduling  5s  default-scheduler  0/1 nodes are available';
    expect((await explain(`${top}...\n${HEADER}${full}`)).brief).toEqual(['a starting unschedulable']);
    await expect(explain(`${top}Status:  Running\n...\n${HEADER}${SCHEDULED}`)).rejects.toThrow(
      'lacks the state',
    );
  });

  it('never takes a healthy pod for a sick one, wherever the text is cut', async () => {
    const lines = described({ status: 'Running', state: RUNNING, ready: 'True' }).split('\n');
    for (let count = 1; count <= lines.length; count++) {
      const outcome = await explain(lines.slice(0, count).join('\n')).then(
        ({ brief }) => brief.join(),
        String,
      );
      expect(outcome).toMatch(/^runner-0 ready -$|cut off/);
    }
  });

  it.each([
    [described({ events: '' }), /without its Events/],
    [described({ events: `  DisruptionTarget  True\n${HEADER}${SCHEDULED}` }), /not show by what/],
    [
      `${described()}  Normal  Killing  10m  kubelet  Stopping container runner`,
      /whether an ended pod was deleted/,
    ],
  ])('says what the text leaves open (%#)', async (text, warning) => {
    expect((await explain(text)).warnings).toEqual([expect.stringMatching(warning)]);
  });
});

describe('a status alone', () => {
  const status = {
    containerStatuses: [
      { name: 'runner', restartCount: 0, state: { terminated: { exitCode: 137, reason: 'OOMKilled' } } },
      { name: 'proxy', restartCount: 0, ready: true, state: { running: {} } },
    ],
    phase: 'Running',
  };
  const json = JSON.stringify({ status }, null, 2);
  it.each([
    ['YAML', dump(status)],
    ['YAML under its key', dump({ status })],
    ['YAML with lines left out', fenced(`...\n${dump({ status }).replace('  phase', '  ...\n  phase')}`)],
    ['JSON', JSON.stringify(status)],
    ['JSON under its key', json],
    ['JSON with no braces around its key', `${json.slice(2, -2)},`],
    ['JSON with only the closing brace', json.slice(2)],
  ])('%s', async (_, text) => {
    expect((await explain(text)).brief).toEqual(['unnamed failed oom-killed']);
  });

  it('keeps several apart', async () => {
    expect((await explain(json + json)).verdicts.map(({ name }) => name)).toEqual(['unnamed', 'unnamed-2']);
  });

  it('joins the manifest before it', async () => {
    const spec = { restartPolicy: 'Never', containers: [{ name: 'runner' }, { name: 'proxy' }] };
    const manifest = dump({ kind: 'Pod', metadata: { name: 'a' }, spec });
    expect((await explain(`${fenced(manifest)}became\n${fenced(json)}`)).brief).toEqual([
      'a failed oom-killed',
    ]);
  });
});

it.each([
  [
    'describe node',
    'Name:   hunter2\nRoles:  <none>\nConditions:\n  Type  Status\n',
    /describe node at line 1.*kubectl get node/,
  ],
  [
    'describe job',
    'Name: hunter2\nNamespace: ci\nSelector: a=b\nPod Template:\n  Containers:\n',
    /not a pod's/,
  ],
  [
    'a table in a fence',
    fenced('$ kubectl get pods\nNAME  READY\nhunter2  0/1  Error'),
    /table at line 3.*-o json/,
  ],
  [
    "a Job's status",
    'status:\n  conditions:\n  - type: Failed\n    reason: hunter2\n',
    /not a Kubernetes object/,
  ],
  ['a rewritten time', described().replace(date('09:40:00'), 'hunter2'), /time at line 4/],
  [
    'broken YAML in a fence',
    `Hello\n${fenced('kind: Pod\na: b: hunter2\nc: 1')}`,
    /not valid YAML at line 4/,
  ],
  ['a List cut off in a fence', fenced('{"items":[{"kind":"Pod","metadata":{"name":"a"}},'), /cut off/],
])('refuses %s', async (_, text, message) => {
  const error = await explain(text).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toMatch(message);
  expect(error.message).not.toContain('hunter2');
});
