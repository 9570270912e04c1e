/** An exit code is only a convention, and any program may choose any. So a name goes in the summary, and a meaning only in the hint. */
interface ExitCode {
  name?: string;
  hint?: string;
  /** This is how a container ends when it is told to. */
  killed?: true;
}

const EXIT_CODES = new Map<number, ExitCode>([
  [
    126,
    {
      hint: 'A shell gives 126 for a command that it cannot run, but some programs use it for errors of their own.',
    },
  ],
  [127, { hint: 'A shell gives 127 for "command not found", and the loader for a missing library.' }],
  [130, { name: 'SIGINT' }],
  [132, { name: 'SIGILL', hint: "It may be built for instructions that the node's CPU lacks." }],
  [134, { name: 'SIGABRT' }],
  [135, { name: 'SIGBUS', hint: 'A full /dev/shm is one cause of this.' }],
  [
    137,
    {
      name: 'SIGKILL',
      killed: true,
      hint: "Kubernetes reports no OOM kill, but it misses some, so check its memory use and the node's first.",
    },
  ],
  [139, { name: 'SIGSEGV', hint: 'This usually means a segmentation fault.' }],
  [143, { name: 'SIGTERM', killed: true }],
  // Windows
  [
    0x40010004,
    {
      name: 'DBG_TERMINATE_PROCESS',
      killed: true,
      hint: 'Windows gives this to a process that it ends at shutdown.',
    },
  ],
  [0xc0000005, { name: 'STATUS_ACCESS_VIOLATION', hint: 'Windows gives this for an access violation.' }],
  [0xc0000017, { name: 'STATUS_NO_MEMORY', hint: 'Check its memory limit.' }],
  [0xc00000fd, { name: 'STATUS_STACK_OVERFLOW' }],
  [0xc000012d, { name: 'STATUS_COMMITMENT_LIMIT', hint: 'Check its memory limit.' }],
  [0xc0000135, { name: 'STATUS_DLL_NOT_FOUND', hint: 'The image may lack a DLL that the program needs.' }],
  [
    0xc0000139,
    { name: 'STATUS_ENTRYPOINT_NOT_FOUND', hint: 'A DLL in the image may be of the wrong version.' },
  ],
  [
    0xc000013a,
    {
      name: 'STATUS_CONTROL_C_EXIT',
      killed: true,
      hint: 'Windows gives this to a process that is told to stop.',
    },
  ],
  [0xc0000142, { name: 'STATUS_DLL_INIT_FAILED' }],
  [0xc0000374, { name: 'STATUS_HEAP_CORRUPTION' }],
  [
    0xc0000409,
    { name: 'STATUS_STACK_BUFFER_OVERRUN', hint: 'Windows gives this to any program that aborts.' },
  ],
  [0xe0434352, { hint: '.NET gives this for an unhandled exception.' }],
]);

/** Kubernetes shows a Windows status as a signed number, and Windows documents it in hexadecimal. */
export function readExitCode(code: number): ExitCode {
  const status = code >>> 0;
  const known = EXIT_CODES.get(status) ?? {};
  if (Math.abs(code) <= 0xffff) return known;
  return {
    ...known,
    name: [`0x${status.toString(16).toUpperCase()}`, known.name].filter(Boolean).join(', '),
  };
}
