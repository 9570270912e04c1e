import { spawnSync } from 'node:child_process';
import { fstatSync } from 'node:fs';
import { SECOND } from '../../../shared/lib/time.ts';

/** Gives stdin back as it was, or returns why it cannot. */
export type RestoreStdin = () => string | undefined;

/** The ioctl that counts the bytes waiting in a pipe or a socket. */
const FIONREAD = process.platform === 'linux' ? 0x541b : 0x4004667f;
const PIPE = { idle: 0, ended: 1, hasInput: 2 };
/** Readable with no bytes waiting means the end of input. */
const PIPE_STATE = `vec($in, 0, 1) = 1; $readable = select($in, undef, undef, 0) > 0;
  $bytes = pack('i', 1); ioctl(STDIN, ${FIONREAD}, $bytes) or exit 1;
  print unpack('i', $bytes) ? ${PIPE.hasInput} : $readable ? ${PIPE.ended} : ${PIPE.idle}`;

/** Call it before the first attempt. It reads nothing, since the input may be meant for a later program. */
export function markStdin(): RestoreStdin {
  const stats = fstatSync(0);
  // A terminal or /dev/null.
  if (stats.isCharacterDevice()) return () => undefined;

  if (stats.isFile()) {
    const start = seek(0, 'current');
    return () =>
      start !== undefined && seek(start, 'start') === start
        ? undefined
        : 'the file on stdin cannot be rewound without perl; install it, or add "< /dev/null" if the command needs no input';
  }

  // Many CI systems leave stdin open and never write to it.
  const before = perl(PIPE_STATE);
  const isStillIdle = () => perl(PIPE_STATE) === PIPE.idle && fstatSync(0).mtimeMs === stats.mtimeMs;
  return () =>
    before === PIPE.ended || (before === PIPE.idle && isStillIdle())
      ? undefined
      : 'stdin is a pipe or a socket, so input may have been consumed and cannot be replayed; add "< FILE", or "< /dev/null" if the command needs no input';
}

const seek = (offset: number, from: 'start' | 'current') =>
  perl(`print 0 + (sysseek(STDIN, ${offset}, ${from === 'start' ? 0 : 1}) or exit 1)`);

/** Node can neither seek nor poll a descriptor. A child that inherits stdin can, and shares its position. */
function perl(script: string): number | undefined {
  const { status, stdout } = spawnSync('perl', ['-e', script], {
    stdio: ['inherit', 'pipe', 'ignore'],
    encoding: 'utf8',
    timeout: 5 * SECOND,
  });
  return status === 0 ? Number(stdout) : undefined;
}
