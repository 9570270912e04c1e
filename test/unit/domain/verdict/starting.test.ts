import { describe, it } from 'vitest';
import { check, event, exited, killed, pod, type Row, waiting } from '../../../support/objects.ts';

const creating = pod({ age: 200, state: waiting('ContainerCreating') });
const ID = 'ab12'.repeat(16);

describe('a pull that fails', () => {
  const SELDOM = 'stuck/image-pull';
  const MAY_CLEAR = 'starting/image-pull';
  it.each([
    ['no match for platform in manifest: not found', SELDOM, /architecture/],
    [
      'no image found in manifest list for architecture "arm64", variant "v8", OS "linux"',
      SELDOM,
      /architecture/,
    ],
    ['short name mode is enforcing, but image name app:1 returns ambiguous list', SELDOM, /fully qualified/],
    ['short-name "app" did not resolve to an alias', SELDOM, /fully qualified/],
    [
      'failed to authorize: failed to fetch anonymous token: unexpected status: 403 Forbidden',
      SELDOM,
      /credentials/,
    ],
    ['unable to retrieve auth token: invalid username/password', SELDOM, /credentials/],
    [
      'pull access denied, repository does not exist or may require authorization',
      SELDOM,
      /private image and a missing/,
    ],
    [
      'pull image err: reading manifest 1: manifest unknown; artifact err: unauthorized',
      SELDOM,
      /no such image/,
    ],
    ['media type "x" is no longer supported since containerd v2.0', SELDOM, /format/],
    ['Source image rejected: A signature was required', SELDOM, /signature/],
    ['failed to extract layer: write /var/lib/containerd/x: no space left on device', MAY_CLEAR, /disk/],
    ['write /var/lib/containerd/x: input/output error', 'starting/node-fault', /describe node/],
    ['tls: failed to verify certificate: x509: certificate signed by unknown authority', MAY_CLEAR, /CA/],
    ['http: server gave HTTP response to HTTPS client', MAY_CLEAR, /plain HTTP/],
    ['dial tcp: lookup registry.test: no such host', MAY_CLEAR, /DNS/],
    ['dial tcp 192.0.2.1:443: i/o timeout', MAY_CLEAR, /cannot reach/],
    ['too many requests to registry', MAY_CLEAR, /mirror/],
    [`content digest sha256:${ID}: not found`, MAY_CLEAR, /layer/],
    ['context canceled', MAY_CLEAR, /cut short/],
  ])('%s', (message, outcome, hint) =>
    check('', [pod({ age: 200, state: waiting('ErrImagePull', message) })], outcome, { hint }),
  );

  const failing = (message: string) => pod({ age: 200, state: waiting('ErrImagePull', message) });
  const failed = (answer: string) =>
    event('Failed', `Failed to pull image "registry.test/app:1": ${answer}`, 190);
  it.each<Row>([
    [
      'a retry cut short does not hide the answer',
      [failing('pull QPS exceeded'), failed('not found')],
      SELDOM,
      { summary: /: not found/ },
    ],
    [
      'a pull that has since succeeded',
      [
        failing('not found'),
        failed('not found'),
        event('Pulled', 'Successfully pulled image "registry.test/app:1"', 2),
      ],
      'starting',
    ],
    [
      'a pull secret that is missing',
      [
        failing('401 Unauthorized'),
        event(
          'FailedToRetrieveImagePullSecret',
          'Unable to retrieve some image pull secrets (regcred); attempting',
        ),
      ],
      SELDOM,
      { hint: /regcred/ },
    ],
  ])('%s', check);
});

describe('a sandbox that cannot be made', () => {
  it.each([
    [
      `failed to setup network for sandbox "${ID}": plugin type="aws-cni" failed (add): failed to assign an IP address`,
      'network',
      /no address/,
    ],
    ['failed to create pod network sandbox k8s_a(b): context deadline exceeded', 'network', /network plugin/],
    [
      'failed to get sandbox image "registry.k8s.io/pause:3.9": dial tcp: i/o timeout',
      'node-fault',
      /pause image/,
    ],
    ['mkdir /var/log/pods/a: no space left on device', 'node-fault', /disk/],
    [
      'runc create failed: expected cgroupsPath to be of format "slice:prefix:name"',
      'node-fault',
      /cgroup driver/,
    ],
    [
      'dial unix /run/containerd/containerd.sock: connect: connection refused',
      'node-fault',
      /runtime is down/,
    ],
    ['fork/exec /usr/bin/nvidia-container-runtime: no such file or directory', 'node-fault', /missing/],
    ['failed to reserve sandbox name "a": name "a" is reserved for "b"', 'node-fault', /in time/],
    ['open /run/systemd/resolve/resolv.conf: no such file or directory', 'node-fault', /resolvConf/],
    ['failed to get sandbox runtime: no runtime for "gvisor" is configured', 'config-error', /RuntimeClass/],
    ['open /proc/sys/net/core/rmem_max: no such file or directory', 'config-error', /sysctl/],
    ['set memory limit 1048576 too low; should be at least 12582912', 'oom-killed', /too low/],
    ['something new', 'start-error', /If other pods/],
  ])('%s', (message, cause, hint) =>
    check(
      '',
      [
        creating,
        event(
          'FailedCreatePodSandBox',
          `Failed to create pod sandbox: rpc error: code = Unknown desc = ${message}`,
        ),
      ],
      `starting/${cause}`,
      { hint, retryable: cause === 'node-fault', summary: /^(?!.*(rpc error|ab12))/ },
    ),
  );
});

describe('a container that cannot start', () => {
  it.each([
    ['nvidia-container-cli: device error: GPU-1: unknown device', 'node-fault', /GPU/],
    ['CDI device injection failed: unresolvable CDI devices nvidia.com/gpu=0', 'node-fault', /GPU/],
    [
      'nvidia-container-cli: requirement error: unsatisfied condition: cuda>=12.8',
      'start-error',
      /newer NVIDIA driver/,
    ],
    ['exec: "nvidia-smi": executable file not found in $PATH', 'start-error', /Add nvidia-smi/],
    ['exec: "runc": executable file not found in $PATH', 'start-error', /Add runc/],
    ['failed to start shim: exec: "runc": executable file not found in $PATH', 'node-fault', /runtime/],
    ['executable file `run` not found in $PATH: No such file or directory', 'start-error', /Add run /],
    ['exec: "/run.sh": permission denied', 'start-error', /file mode/],
    ['exec /app: exec format error', 'start-error', /architecture/],
    ['error mounting "/a" to rootfs at "/b": mkdir /b: read-only file system', 'start-error', /mountPath/],
    ['chdir to cwd ("/work") set in config.json failed: permission denied', 'start-error', /workingDir/],
    ['unable to apply cgroup configuration: Timeout waiting for systemd', 'node-fault', /cgroups/],
    ['container init was OOM-killed (memory limit too low?)', 'oom-killed', /too low/],
  ])('%s', (message, cause, hint) => {
    const wrapped = message.startsWith('exec') ? `unable to start container process: ${message}` : message;
    const state = { terminated: { exitCode: 128, reason: 'StartError', message: wrapped } };
    return check('', [killed({ state })], `failed/${cause}`, { hint });
  });
});

describe('the cause among several Events', () => {
  const attach = (name: string, at: number) =>
    event(
      'FailedAttachVolume',
      `Multi-Attach error for volume "${name}" Volume is already used by pod(s) b`,
      at,
    );
  const mount = (name: string, why: string, at: number) =>
    event('FailedMount', `MountVolume.SetUp failed for volume "${name}" : ${why}`, at);
  const timedOut = event(
    'FailedMount',
    'Unable to attach or mount volumes: timed out waiting for the condition',
    30,
  );
  const attached = event('SuccessfulAttachVolume', 'AttachVolume.Attach succeeded for volume "a" ', 20);
  const sandbox = (message: string, at: number) => event('FailedCreatePodSandBox', message, at);
  const devices = (why: string) =>
    event('FailedPrepareDynamicResources', `Failed to prepare dynamic resources: ${why}`);
  it.each<Row>([
    [
      'a timeout does not displace it',
      [creating, attach('a', 150), timedOut],
      'starting/volume',
      { summary: /already used/, hint: /another node/ },
    ],
    [
      'a sidecar that is ready again',
      [
        pod({
          age: 60,
          state: waiting('PodInitializing'),
          inits: { proxy: { lastState: exited(1), spec: { restartPolicy: 'Always' } } },
        }),
      ],
      'starting',
    ],
    ['a volume that has since been attached', [creating, attach('a', 150), timedOut, attached], 'starting'],
    [
      "another volume's failure",
      [creating, attach('a', 150), mount('b', 'context deadline exceeded', 10)],
      'starting/volume',
      { summary: /^Volume b/ },
    ],
    [
      'an image that was there already shows that the mounts are done',
      [
        creating,
        mount('a', 'secret "s" not found', 150),
        event('Pulled', 'Container image "x" already present on machine'),
      ],
      'starting',
    ],
    [
      'a driver that is missing',
      [creating, mount('a', 'driver name x not found in the list of registered CSI drivers', 9)],
      'starting/volume',
      { hint: /CSI driver/ },
    ],
    [
      'a reserved name follows from the attempt before',
      [
        creating,
        sandbox('failed to setup network for sandbox: context deadline exceeded', 90),
        sandbox('name "a" is reserved for "b"', 10),
      ],
      'starting/network',
    ],
    [
      'a DRA driver that is down',
      [creating, devices('DRA driver a is not registered')],
      'starting/node-fault',
    ],
    [
      'a claim that is wrong',
      [creating, devices('strict decoding error: unknown field "x"')],
      'starting/config-error',
    ],
    [
      'a long message loses its bookkeeping, and not its sentence',
      [
        creating,
        sandbox(
          `task ${ID} ${ID} ${ID} ${ID}: The container operating system does not match. (extra info: {${'"a":1,'.repeat(999)}})`,
          9,
        ),
      ],
      'starting/start-error',
      { summary: /: task: The container operating system does not match\.$/ },
    ],
    [
      'a message of a megabyte',
      [creating, sandbox(' /a/b exec: mkdir queue '.repeat(50_000), 9)],
      'starting/start-error',
    ],
  ])('%s', check);
});
