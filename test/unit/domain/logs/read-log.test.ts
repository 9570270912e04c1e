import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { lineNumberOf } from '../../../../shared/domain/logs/line-number.ts';
import { readLog } from '../../../../shared/domain/logs/read-log.ts';
import { SIGNALS } from '../../../../shared/domain/logs/signals.ts';

const casesIn = (file: string) =>
  readFileSync(new URL(`../../../fixtures/cases/${file}`, import.meta.url), 'utf8')
    .trim()
    .split('\n')
    .map((line): { id: string; log: string; telling: string; fault: string } => JSON.parse(line));
const CASES = [...casesIn('logs.jsonl'), ...casesIn('logs-second.jsonl')];

const read = (...lines: string[]) => readLog(`${lines.join('\n')}\n`);
const isPlatform = (log: string) => {
  const { signal } = readLog(log);
  return signal !== null && SIGNALS[signal].fault === 'platform';
};

const ECC = 'RuntimeError: CUDA error: uncorrectable ECC error encountered';
const XID = '[74889.644138] NVRM: Xid (PCI:0000:02:00): 79, pid=1, GPU has fallen off the bus.';
const NVML = 'Failed to initialize NVML: Driver/library version mismatch';
const SHUTDOWN = '##[error]The runner has received a shutdown signal.';
const EXIT_1 = '##[error]Process completed with exit code 1.';
const TRACEBACK = ['Traceback (most recent call last):', '  File "/app/a.py", line 1, in run', '    run()'];

describe('the cases', () => {
  it.each(CASES)('$id', ({ log, telling, fault }) => {
    expect(readLog(log).line).toMatch(new RegExp(telling, 'i'));
    expect(isPlatform(log)).toBe(fault === 'platform');
    const at = lineNumberOf(log, readLog(log).line) - 1;
    expect(at).toBeGreaterThanOrEqual(0);
    expect(
      log
        .split('\n')
        .slice(at, at + 2)
        .join(' '),
    ).toMatch(new RegExp(telling, 'i'));
  });

  it('read the same after a long start, and with CRLF', () => {
    const start = `ng of a line\n${'copied one more file\n'.repeat(3000)}`;
    for (const { log } of CASES) expect(readLog(start + log.replaceAll('\n', '\r\n'))).toEqual(readLog(log));
  });
});

describe('the platform', () => {
  it.each([
    ['a fault in a JSON record', [`{"level":"error","msg":"step failed","error":"${ECC}"}`]],
    ['a fault on a progress bar', [` 12%|█▏  | 361/3000 [07:12<52:41,  1.20it/s]${ECC}`]],
    [
      'a fault that was wrapped',
      [ECC, 'The above exception was the direct cause:', ...TRACEBACK, 'JobError: x'],
    ],
    ['a fault that NCCL reports', ['Last error:', "Cuda failure 214 'uncorrectable ECC error encountered'"]],
    ['a fault that peers echo', [`[rank0]: ${ECC}`, '[rank1]: RuntimeError: Connection closed by peer']],
    ['a fault before a summary', [ECC, "Search for `cudaErrorECCUncorrectable' in docs", 'wandb: loss 0.3']],
    ['a fault before a destructor fails', [ECC, 'Exception ignored in: <f>', ...TRACEBACK, 'TypeError: x']],
    ['an Xid after a CUDA failure', ['RuntimeError: CUDA error: unspecified launch failure', '+ dmesg', XID]],
    ['a shutdown that stopped the step', ['##[error]Process completed with exit code 143.', SHUTDOWN]],
  ])('is blamed for %s', (_, lines) => expect(isPlatform(lines.join('\n'))).toBe(true));

  it.each([
    ['a warning', [`WARNING: ${ECC}`]],
    ['what was retried', [ECC, 'Retrying in 5 s']],
    ['what the job outlived', [ECC, 'epoch 4 loss=0.2']],
    ['what is far from the end', [NVML, ...Array(8).fill('copied one more file')]],
    ['what another exception follows', [ECC, ...TRACEBACK, 'KeyError: 3']],
    ['what another error follows', [NVML, "cp: cannot stat 'x': No such file or directory"]],
    ['what a script let pass', ['+ nvidia-smi', NVML, '+ true', '+ ./check.sh']],
    ['an assertion', ['AssertionError: GPU has fallen off the bus']],
    ['a quotation', ['ValueError: no rule for "GPU has fallen off the bus"']],
    ['a line of source', ['  File "/app/a.py", line 1, in run', '    check(GPU is lost)']],
    ['an echoed command', ['+ grep -q GPU has fallen off the bus']],
    ['a test that passed', ['test_x.py::test_xid[GPU has fallen off the bus] PASSED']],
    ['a fault in a failed test', ['--- FAIL: TestXid (0.00s)', XID]],
    ["an Xid after the job's own crash", ['RuntimeError: tensors on cuda:0 and cpu', '+ dmesg', XID]],
    ["an Xid after the job's own error", ['Error: no such dataset', '+ dmesg', XID]],
    ['an Xid that vendors disagree on', ['NVRM: Xid (PCI:0000:02:00): 109, pid=1, Ch 00000008']],
    ['a non-fatal Xid', ['NVRM: Xid (PCI:0000:02:00): 145, RLW_SRC_TRACK Nonfatal XC0 i0 Link 00']],
    ['a shutdown after a failed test', ['FAILED tests/a.py::test_a', '##[group]Run upload', SHUTDOWN]],
    ['a shutdown after a compile error', ['a.c:1:2: error: expected ;', SHUTDOWN]],
    ['a shutdown after the step failed', [EXIT_1, SHUTDOWN]],
    ['a shutdown after a kill', ['Killed', SHUTDOWN]],
    ['a step that was allowed to fail', [NVML, EXIT_1, '##[group]Run make', EXIT_1]],
    ['what after_script found', ['$ make', 'Running after_script', '$ nvidia-smi', NVML]],
  ])('is not blamed for %s', (_, lines) => expect(isPlatform(lines.join('\n'))).toBe(false));
});

describe('signals', () => {
  it.each([
    ['gpu-hardware', ECC],
    ['gpu-driver', NVML],
    ['runner-shutdown', 'ERROR: Job failed (system failure): aborted: terminated'],
    ['gpu-memory', 'torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB'],
    ['gpu-code', 'RuntimeError: CUDA error: device-side assert triggered'],
    ['shared-memory', 'RuntimeError: unable to write to file </torch_1_2>: No space left on device (28)'],
    ['heap-memory', 'fatal error: runtime: out of memory'],
    ['child-killed', './run.sh: line 4:    12 Killed                  python train.py'],
    ['disk-full', 'a.c:9:1: fatal error: error writing to /tmp/cc.s: No space left on device'],
    ['peer-lost', 'torch.distributed.DistNetworkError: failed to recv, got 0 bytes'],
    ['terraform-lock', '│ Error: Error acquiring the state lock'],
    ['dns', 'Error: getaddrinfo EAI_AGAIN db.example.com'],
    ['docker-daemon', 'Cannot connect to the Docker daemon at tcp://docker:2375.'],
    ['rate-limit', 'toomanyrequests: You have reached your pull rate limit.'],
    ['registry', 'Error response from daemon: manifest for app:1 not found: manifest unknown'],
    ['credentials', 'git@git.example.com: Permission denied (publickey).'],
    ['network', 'curl: (22) The requested URL returned error: 503'],
    ['wrong-architecture', 'exec /app/server: exec format error'],
    ['missing-program', '/bin/sh: 1: yarn: not found'],
    ['permission', "mkdir: cannot create directory '/data': Permission denied"],
    ['test-failed', 'rspec ./spec/user_spec.rb:12 # User is valid'],
    ['code-error', "src/a.ts(3,7): error TS2322: Type 'string' is not assignable to type 'number'."],
  ])('%s', (signal, line) => expect(read('starting', line).signal).toBe(signal));

  it('each have a summary of one sentence', () => {
    for (const { summary } of Object.values(SIGNALS)) expect(summary).toMatch(/^Its log shows [^.]+\.$/);
  });
});

describe('the line', () => {
  it('loses its colours, its timestamp and its rank', () => {
    expect(read('2024-05-14T09:26:10.3007919Z [rank2]: \u001b[31mKeyError: 3\u001b[0m').line).toBe(
      'KeyError: 3',
    );
  });

  it("is the program's last words where no rule knows them", () => {
    expect(read('Abdeckung zu gering: 71 %', EXIT_1).line).toBe('Abdeckung zu gering: 71 %');
  });

  it('is the cause of a chained exception, if that has a meaning', () => {
    const cause = 'socket.gaierror: [Errno -2] Name or service not known';
    const log = [cause, 'The above exception was the direct cause:', ...TRACEBACK, 'OSError: no model'];
    expect(read(...log)).toEqual({ line: cause, signal: 'dns' });
  });

  it('is the error of a test that is only counted', () => {
    const error = 'Error: connect ECONNREFUSED 127.0.0.1:5432';
    expect(read('  1 failing', '  1) store', `     ${error}`)).toEqual({
      line: error,
      signal: 'test-failed',
    });
  });

  it("of Go's logger is no compile error", () => {
    expect(read('main.go:42: error: no such user').signal).toBeNull();
  });

  it('takes in the reason that follows a colon', () => {
    const panic = "thread 'main' panicked at src/main.rs:4:5:";
    expect(read(panic, 'no config').line).toBe(`${panic} no config`);
  });

  it.each([
    '',
    'listening on :8080\ndone\n',
    '{"command_exit_code": 1, "script": "/scripts/failed error"}\n',
  ])('is missing from %j', (text) => expect(readLog(text)).toEqual({ line: null, signal: null }));

  it.each(['a', ' ', '\u001b[', '\u001b[0m', '\r', '\n', '1:', '1%|', '"'])(
    'is found after 64 KB of %j',
    (unit) => {
      const noise = unit.repeat(65_536 / unit.length);
      expect(readLog(noise)).toEqual({ line: null, signal: null });
      expect(read(noise, 'KeyError: 3').line).toBe('KeyError: 3');
    },
  );

  it('is short and plain, whatever the text', () => {
    const check = (text: string) =>
      expect(readLog(`Error: ${text.repeat(40)}`).line ?? '').toMatch(/^[^\p{Cc}\p{Cs}]{0,400}$/u);
    fc.assert(
      fc.property(fc.string({ unit: 'binary' }), (text) => void check(text)),
      { seed: 1 },
    );
  });
});
