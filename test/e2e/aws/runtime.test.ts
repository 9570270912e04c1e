import { createHash, createHmac } from 'node:crypto';
import { once } from 'node:events';
import { createServer, get } from 'node:https';
import {
  afterAll,
  afterEach,
  beforeAll,
  beforeEach,
  describe,
  expect,
  onTestFinished,
  test,
  vi,
} from 'vitest';
import { clusterAccess } from '../../../shared/adapters/aws/cluster-access.ts';
import { secretVariables } from '../../../shared/adapters/aws/secrets.ts';
import { createLog } from '../../../shared/adapters/json-log.ts';
import { withMetrics } from '../../../shared/lambda/metric-lines.ts';
import { KubeError } from '../../../shared/lib/errors.ts';
import { MINUTE, sleep } from '../../../shared/lib/time.ts';
import { makeCertificates } from '../../support/certificates.ts';
import { serve } from './support/server.ts';

const SESSION = 'session/token+with=signs';
const CLUSTER = { endpoint: 'https://127.0.0.1:6443', certificateAuthority: { data: btoa('the authority') } };

let aws: Awaited<ReturnType<typeof serve>>;
let now = 0;
let asked = [];
let reply = {};
const around = { clock: { now: () => now, monotonic: () => now }, log: createLog(() => {}) };
const answers = (body) => ({ body: JSON.stringify(body) });
const refuses = (__type) => ({ status: 400, body: JSON.stringify({ __type, message: __type }) });

beforeAll(async () => {
  aws = await serve(({ url }) => asked.push(url) && reply);
  vi.stubEnv('AWS_ENDPOINT_URL', aws.url);
  vi.stubEnv('AWS_SESSION_TOKEN', SESSION);
});
beforeEach(() => {
  now = Date.parse('2026-03-01T10:00:00Z');
  asked = [];
});
afterEach(() => vi.useRealTimers());
afterAll(() => {
  vi.unstubAllEnvs();
  aws.stop();
});

describe('an EKS cluster', () => {
  const connectTo = (endpoint = CLUSTER.endpoint, authority = 'the authority') => {
    reply = answers({ cluster: { endpoint, certificateAuthority: { data: btoa(authority) } } });
    return clusterAccess({ PODVIGIL_EKS_CLUSTER: 'prod' }, around);
  };

  /** Signature Version 4, worked out apart from the SDK. */
  function signatureOf(query, cluster) {
    const sha256 = (text) => createHash('sha256').update(text).digest('hex');
    const scope = '20260301/us-east-1/sts/aws4_request';
    const pairs = Object.entries(query).map(([key, value]) => `${key}=${encodeURIComponent(value)}`);
    const headers = `host:sts.us-east-1.amazonaws.com\nx-k8s-aws-id:${cluster}\n`;
    const request = ['GET', '/', pairs.sort().join('&'), headers, 'host;x-k8s-aws-id', sha256('')].join('\n');
    return [...scope.split('/'), `AWS4-HMAC-SHA256\n20260301T100000Z\n${scope}\n${sha256(request)}`]
      .reduce((key, part) => createHmac('sha256', key).update(part).digest(), 'AWS4test')
      .toString('hex');
  }

  test('is sent a presigned GetCallerIdentity URL that signs its name', async () => {
    const { headers } = await connectTo()();

    const [, encoded] = /^Bearer k8s-aws-v1\.([\w-]+)$/.exec(headers.Authorization);
    const url = new URL(Buffer.from(encoded, 'base64url').toString());
    const { 'X-Amz-Signature': signature, ...query } = Object.fromEntries(url.searchParams);
    expect(url.origin).toBe('https://sts.us-east-1.amazonaws.com');
    expect(query).toEqual({
      Action: 'GetCallerIdentity',
      Version: '2011-06-15',
      'X-Amz-Algorithm': 'AWS4-HMAC-SHA256',
      'X-Amz-Credential': 'test/20260301/us-east-1/sts/aws4_request',
      'X-Amz-Date': '20260301T100000Z',
      'X-Amz-Expires': '60',
      'X-Amz-Security-Token': SESSION,
      'X-Amz-SignedHeaders': 'host;x-k8s-aws-id',
    });
    expect(signature).toBe(signatureOf(query, 'prod'));
  });

  test('is trusted by the authority that EKS names, and by no other', async () => {
    const { pod, stranger } = makeCertificates();
    const api = createServer({ cert: pod.pem.cert, key: pod.pem.key }, (_, response) => response.end());
    await once(api.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => api.close().closeAllConnections());
    const askTrusting = async ({ pem }) => {
      const { server, agents } = await connectTo(`https://127.0.0.1:${api.address().port}`, String(pem.ca))();
      return (await once(get(server, { agent: agents.calls }), 'response'))[0].statusCode;
    };

    expect(await askTrusting(pod)).toBe(200);
    await expect(askTrusting(stranger)).rejects.toThrow(/certificate/);
  });

  test('gets a new token when one is refused or grows old, and is described only once', async () => {
    const connect = connectTo();
    const first = await connect();

    now += MINUTE;
    expect(await connect()).toBe(first);
    const second = await connect(first);
    now += 10 * MINUTE;
    const third = await connect();

    expect(new Set([first, second, third].map(({ headers }) => headers.Authorization)).size).toBe(3);
    expect(asked).toEqual(['/clusters/prod']);
  });

  test('that cannot be described is out of reach, until it can', async () => {
    const connect = connectTo();
    reply = refuses('AccessDeniedException');

    await expect(connect()).rejects.toBeInstanceOf(KubeError);
    reply = answers({ cluster: CLUSTER });
    expect((await connect()).server.origin).toBe(CLUSTER.endpoint);
  });
});

test('a stored kubeconfig is asked for while missing, and taken up when it changes', async () => {
  const connect = clusterAccess({ PODVIGIL_KUBECONFIG_SECRET: 'stack/kubeconfig' }, around);
  reply = refuses('ResourceNotFoundException');
  await expect(connect()).rejects.toThrow(/stack\/kubeconfig is empty/);

  for (const token of ['first', 'second']) {
    now += MINUTE;
    reply = answers({
      SecretString: `
current-context: c
contexts: [{ name: c, context: { cluster: c, user: u } }]
clusters: [{ name: c, cluster: { server: "${CLUSTER.endpoint}" } }]
users: [{ name: u, user: { token: ${token} } }]`,
    });
    expect((await connect()).headers.Authorization).toBe(`Bearer ${token}`);
  }
});

describe('secrets', () => {
  const stored = (variables) => answers({ SecretString: JSON.stringify(variables) });

  test('are read once a minute, outlast a failed read, and go when the secret does', async () => {
    const secrets = secretVariables('stack/tokens', around);
    const aMinuteLater = (next) => {
      now += MINUTE;
      reply = next;
      return secrets();
    };

    reply = stored({ A: 'old' });
    expect(await Promise.all([secrets(), secrets()])).toEqual([{ A: 'old' }, { A: 'old' }]);
    expect(asked).toHaveLength(1);
    expect(await aMinuteLater(stored({ A: 'new' }))).toEqual({ A: 'new' });
    expect(await aMinuteLater(refuses('DecryptionFailure'))).toEqual({ A: 'new' });
    expect(await aMinuteLater(refuses('ResourceNotFoundException'))).toEqual({});
  });

  test('are read again at once if the first read fails', async () => {
    const secrets = secretVariables('stack/tokens', around);

    reply = refuses('AccessDeniedException');
    await expect(secrets()).rejects.toThrow('AccessDeniedException');
    reply = stored({ A: 'value' });
    expect(await secrets()).toEqual({ A: 'value' });
  });

  test.each(['hunter2', '["hunter2"]', '{"A": {"B": "hunter2"}}'])(
    'refuse %s unquoted',
    async (SecretString) => {
      reply = answers({ SecretString });

      const { message } = await secretVariables('stack/tokens', around)().catch((error) => error);

      expect(message).toContain('must be a JSON object');
      expect(message).not.toContain('hunter2');
    },
  );
});

test('metrics are drained each minute of a long invocation, and at its end though it fails', async () => {
  vi.useFakeTimers();
  const drain = vi.fn();
  const handler = withMetrics(
    () => sleep(2.5 * MINUTE).then(() => Promise.reject(new Error('failed'))),
    drain,
  );

  const outcome = handler({}, {}).catch(({ message }) => message);
  await vi.advanceTimersByTimeAsync(10 * MINUTE);

  expect(await outcome).toBe('failed');
  expect(drain).toHaveBeenCalledTimes(3);
});
