/** What a failure can mean. The first row that matches a line names its signal. */
import { anyOf } from './any-of.ts';

export interface LogSignal {
  /** Fixed sentences, which never quote the log. */
  summary: string;
  hint: string;
  /** `platform` re-runs the job, so its patterns hold only what the platform's own software prints. */
  fault: 'platform' | 'job' | 'unclear';
  cause?: 'node-fault';
  /** A `root` sets off other errors, and so outranks them. An `echo` follows from a failure elsewhere. */
  role?: 'root' | 'echo';
  /** A row without patterns is given by a rank. */
  patterns?: RegExp[];
}

/** Only the Xids for which NVIDIA advises a reset or a restart, and on which the vendors agree. */
export const FATAL_XIDS = [46, 48, 62, 64, 74, 79, 95, 110, 119, 120, 136, 140, 143, 151, 155, 156, 158];

const TABLE = {
  'gpu-hardware': {
    summary: 'Its log shows a hardware fault in a GPU.',
    hint: 'Run the job on another node, and have the GPUs of this one checked.',
    fault: 'platform',
    cause: 'node-fault',
    role: 'root',
    patterns: [
      /uncorrectable (?:ECC|NVLink) error (?:encountered|detected)|has fallen off the bus|GPU is lost/,
      /CUDA_ERROR_(?:ECC|NVLINK)_UNCORRECTABLE|cudaError(?:ECC|Nvlink)Uncorrectable/,
      /Unable to determine the device handle for (?:GPU|gpu)/,
      new RegExp(`Xid \\([^)]{1,30}\\): (?:${FATAL_XIDS.join('|')}),`),
      /Xid \([^)]{1,30}\): (?:14[4-9]|150),.{0,80} Fatal/,
    ],
  },
  'gpu-driver': {
    summary: "Its log shows that the node's GPU driver was not working.",
    hint: 'Run the job on another node. This one may need a reboot after a change to its driver.',
    fault: 'platform',
    role: 'root',
    patterns: [
      /initialize NVML: (?:Driver\/library version mismatch|Unknown Error)|nvml error: driver\/library/,
    ],
  },
  'runner-shutdown': {
    summary: 'Its log shows that the CI runner was shut down during the job.',
    hint: 'Run the job again, and look for a drain, a scale-down or a spot interruption at that time.',
    fault: 'platform',
    role: 'root',
    patterns: [
      /^(?:##\[error\]|Error: )?The runner has received a shutdown signal/,
      /^ERROR: Job failed \(system failure\): aborted: terminated/,
    ],
  },
  'gpu-memory': {
    summary: 'Its log shows that a GPU ran out of memory.',
    hint: 'Use a smaller batch or model, or a GPU with more memory.',
    fault: 'job',
    role: 'root',
    patterns: [
      /(?:CUDA|Cuda|HIP)(?: error:| failure(?: 2)?)? '?out of memory|CUDA_ERROR_OUT_OF_MEMORY|cudaErrorMemoryAlloc/,
      /OOM when allocating|RESOURCE_EXHAUSTED: Out of memory|CUBLAS_STATUS_ALLOC_FAILED/,
    ],
  },
  'gpu-code': {
    summary: 'Its log shows that its code made an illegal access or failed a check on a GPU.',
    hint: 'Run it with CUDA_LAUNCH_BLOCKING=1 to find the call, and check its indices and shapes.',
    fault: 'job',
    role: 'root',
    patterns: [
      /illegal memory access|device-side assert triggered|Xid \([^)]{1,30}\): (?:13|31),(?!.{0,99}ESR 0x)/,
    ], // ESR lines only dump registers.
  },
  'shared-memory': {
    summary: 'Its log shows that it ran out of shared memory.',
    hint: 'Mount an emptyDir with `medium: Memory` at /dev/shm, or use fewer data loader workers.',
    fault: 'job',
    role: 'root',
    patterns: [
      /(?:insufficient|out of|while creating|not resize) shared memory|killed by signal: Bus error/,
      /unable to (?:write to file <\/torch_|allocate shared memory)|\/dev\/shm.{0,80}No space left/,
    ],
  },
  'heap-memory': {
    summary: 'Its log shows that the program ran out of memory.',
    hint: "Raise the runtime's heap limit, such as -Xmx or --max-old-space-size, and the container's with it.",
    fault: 'job',
    role: 'root',
    patterns: [
      /OutOfMemory(?:Error|Exception)\b|heap out of memory|runtime: out of memory|MemoryError(?::|$)/,
      /std::bad_alloc|Cannot allocate memory|Allowed memory size of|memory allocation of \d+ bytes failed/,
    ],
  },
  'child-killed': {
    summary: 'Its log shows that one of its processes was killed, most likely for want of memory.',
    hint: "Raise the container's memory limit, or run fewer processes at once.",
    fault: 'job',
    role: 'root',
    patterns: [
      /Killed signal terminated|Killed \(program|signal: (?:[Kk]illed|9, SIGKILL)|\d Killed(?: {2}|$)|\] Killed$/,
      /died with <Signals.SIGKILL|signal 9 \[Killed|Out of memory: Killed process|failed \(exitcode: -9\)/,
      /^Killed$/,
    ],
  },
  'disk-full': {
    summary: 'Its log shows that a disk was full.',
    hint: 'Check what the job writes, the size of its volumes, and the free space on the node.',
    fault: 'unclear',
    role: 'root',
    patterns: [/o space left on device|isk quota exceeded|have enough free space in/],
  },
  'peer-lost': {
    summary: 'Its log shows that it lost touch with another worker.',
    hint: 'Look at the worker that failed first; this one probably only followed it.',
    fault: 'unclear',
    role: 'echo',
    patterns: [
      /Connection closed by (?:remote )?peer|gloo.{0,100}(?:reset by peer|Timed out)|ncclRemoteError/,
      /remote process exited|collective operation timeout|Rendezvous(?:Connection|Timeout|Closed)Error/,
      /Dist(?:Network|Store)Error|ExecutorLostFailure|FetchFailedException|Driver \S{1,99} disassociated/,
    ],
  },
  'terraform-lock': {
    summary: 'Its log shows that Terraform could not lock its state.',
    hint: 'Wait for the run that holds the lock. If that run is dead, release it with `terraform force-unlock`.',
    fault: 'unclear',
    role: 'root',
    patterns: [/Error (?:acquiring the state lock|locking state)/],
  },
  dns: {
    summary: 'Its log shows that a host name could not be resolved.',
    hint: "Check the name, and then the cluster's DNS and any network policy in the way.",
    fault: 'unclear',
    patterns: [
      /(?:ould not|ouldn't|nable to) resolve host|: no such host|:53: (?:server misbehaving|read udp)/,
      /emporary failure (?:in name resolution|resolving)|Name or service not known|UnknownHostException/,
      /getaddrinfo (?:ENOTFOUND|EAI_AGAIN)|NameResolutionError/,
    ],
  },
  'docker-daemon': {
    summary: 'Its log shows that it could not reach the Docker daemon.',
    hint: 'Check that the Docker sidecar is running, and that the job waits until it is ready.',
    fault: 'unclear',
    patterns: [/connect to the [Dd]ocker (?:daemon|API)/],
  },
  'rate-limit': {
    summary: 'Its log shows that a registry or a service limited its requests.',
    hint: 'Log in to the service, use a mirror or a cache, or try again later.',
    fault: 'unclear',
    patterns: [
      /Too Many Requests|toomanyrequests|ate limit exceeded|returned error: 429|ThrottlingException/,
    ],
  },
  registry: {
    summary: 'Its log shows that a registry did not serve or accept an image.',
    hint: "Check the image's name and tag, the login to the registry, and the registry's status.",
    fault: 'unclear',
    patterns: [
      /pull access denied|manifest unknown|MANIFEST_UNKNOWN|access to the resource is denied/,
      /failed to resolve source metadata|unexpected (?:HTTP status: |status from \w+ request)/,
    ],
  },
  credentials: {
    summary: 'Its log shows that its credentials were missing, expired or refused.',
    hint: "Check the job's secrets and role, and that they last as long as the job does.",
    fault: 'unclear',
    patterns: [
      /ExpiredToken|[Tt]oken (?:has |is )?expired|in the request is (?:expired|invalid)|invalid_grant/,
      /Unable to locate credentials|[Nn]o valid credential|DefaultCredentialsError|Bad credentials|code E401/,
      /[Aa]uthentication (?:failed|required)|401:? \(?Unauthorized|\(publickey|must be logged in|Basic: Access denied/,
      /could not read Username|InvalidAccessKeyId|InvalidClientTokenId|AccessDenied|no basic auth cred/,
    ],
  },
  network: {
    summary: 'Its log shows that a connection failed, or that a server was unavailable.',
    hint: 'Check the service that it called, and any proxy or network policy in the way.',
    fault: 'unclear',
    patterns: [
      /onnection (?:reset|refused|timed out)|ECONN(?:RESET|REFUSED)|ETIMEDOUT|i\/o timeout|handshake timeout/,
      /(?:Read|[Cc]onnect) timed out|etwork is unreachable|o route to host|socket hang up|Failed to connect to/,
      /50[234]:? \(?(?:Bad Gateway|Service Unavailable|Gateway Time)|returned error: 50[234]/,
    ],
  },
  'wrong-architecture': {
    summary: "Its log shows that a program was not built for this node's processor.",
    hint: "Build it for the node's architecture, or select matching nodes. A script needs a `#!` line.",
    fault: 'job',
    patterns: [/[Ee]xec format error|cannot execute binary file/],
  },
  'missing-program': {
    summary: 'Its log shows that a command, a module or a library was missing.',
    hint: 'Install it in the image, or correct its name or path.',
    fault: 'job',
    patterns: [
      /: command not found|executable file not found|No module named|Cannot find module|loading shared libraries/,
      /^\S{1,200}: (?:line )?\d+: \S{1,200}: not found$/,
    ],
  },
  permission: {
    summary: 'Its log shows that it was not allowed to use a file.',
    hint: "Check the pod's runAsUser and fsGroup, and whether the volume is read-only.",
    fault: 'job',
    patterns: [/[Pp]ermission denied(?:$|[,:)"'])|ead-only file system/],
  },
  'test-failed': {
    summary: 'Its log shows that a test failed.',
    hint: 'Fix the test or the code that it checks.',
    fault: 'job',
  },
  'code-error': {
    summary: 'Its log shows that a compiler or a linter rejected the code.',
    hint: 'Fix the first error that it reports.',
    fault: 'job',
  },
} satisfies Record<string, LogSignal>;

export type SignalName = keyof typeof TABLE;
export const SIGNALS: Record<SignalName, LogSignal> = TABLE;

const NAMES = Object.keys(SIGNALS) as SignalName[];
const MATCHERS = NAMES.map((name) => ({ name, matches: anyOf(...(SIGNALS[name].patterns ?? [])) }));

const hasSignal = anyOf(...NAMES.flatMap((name) => SIGNALS[name].patterns ?? []));

export const signalOf = (line: string): SignalName | null =>
  (hasSignal(line) && MATCHERS.find(({ matches }) => matches(line))?.name) || null;
