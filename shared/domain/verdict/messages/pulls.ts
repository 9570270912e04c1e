import type { Reading } from './reading.ts';

/** Why containerd, CRI-O or Docker could not pull an image. The first rows also hold words of the later ones. */
export const PULLS: Reading[] = [
  {
    match: /no space left on device|disk quota exceeded|not enough space on the disk/i,
    hint: "The node's disk filled up during the pull. Give the node a larger disk, free space on it, or shrink the image.",
  },
  {
    match: /input\/output error|read-only file system|(containerd|crio|docker)\.sock/,
    kind: 'node-fault',
    hint: "The node's disk or container runtime is failing.",
  },
  {
    match: /QPS exceeded/,
    hint: 'The kubelet limits its own pulls, and will try again. If this is common, raise its registryPullQPS.',
  },
  {
    match: /too ?many ?requests|rate limit|rate exceeded|quota exceeded|\b429 [A-Z]/i,
    hint: 'The registry limits the rate of pulls, and the kubelet will try again. If this is common, log in to the registry or use a mirror.',
  },
  {
    match: /\b50\d [A-Z]|status(code)?: 50\d/i,
    hint: 'The registry is failing for now, and the kubelet will try again. If this is common, use a mirror.',
  },
  {
    match:
      /no match for platform|no matching manifest|no image found in (image index|manifest list)|cannot be used on this platform/,
    clears: 'seldom',
    hint: "The image is not built for the node's architecture or operating system. Build it for that platform, or select nodes by kubernetes.io/arch and kubernetes.io/os.",
  },
  {
    match: /short[- ]name/,
    clears: 'seldom',
    hint: "The node's runtime refuses a short name. Use a fully qualified one, with its registry, such as docker.io/library/alpine.",
  },
  {
    match: /no longer supported since containerd|schema ?(version )?1|unsupported (manifest )?media ?type/i,
    clears: 'seldom',
    hint: 'The runtime cannot read the format of the image. Build and push it again with a current tool.',
  },
  {
    match: /Source image rejected|SignatureValidationFailed|signature (validation|verification) failed/,
    clears: 'seldom',
    hint: "The node's signature policy rejects the image. Sign it, or change the policy.",
  },
  {
    match: /x509:|failed to verify certificate/,
    hint: "The node does not trust the registry's certificate. Renew it, or add its CA to the node's runtime.",
  },
  {
    match: /HTTP response to HTTPS client/,
    hint: "The registry speaks plain HTTP. Give it TLS, or list it as insecure in the node's runtime.",
  },
  {
    match: /does not exist or may require|requested access to the resource is denied|\(or it may not exist\)/,
    clears: 'seldom',
    isRefusal: true,
    hint: 'The registry answers alike for a private image and a missing one. Check the name, and the credentials in imagePullSecrets.',
  },
  {
    match:
      /no basic auth|unauthori[sz]ed|authentication required|authorization failed|forbidden|(?<!permission )denied|invalid username|token has expired|\b40[13] [A-Z]|status(code)?: 40[13]/i,
    clears: 'seldom',
    isRefusal: true,
    hint: "The registry refused the pull. Check the credentials in imagePullSecrets, or the node's own access to the registry.",
  },
  {
    match:
      /unexpected commit digest|digest did not match|verification failed|content digest \S+ not found|invalid tar header/i,
    hint: "A layer is damaged or missing, in the registry or in the node's store. If other nodes pull it, remove the image from this one. Otherwise push it again.",
  },
  {
    match: /not ?found|manifest unknown|name unknown|does not exist|\b404 [A-Z]/i,
    clears: 'seldom',
    hint: 'The registry has no such image. Check the name and tag, and that it was pushed.',
  },
  {
    match: /no such host|server misbehaving|lookup \S+ on|name resolution/,
    hint: "The node cannot resolve the registry's host. Check its spelling, and the node's DNS.",
  },
  {
    match:
      /dial tcp|connection (refused|reset)|unreachable|no route to host|handshake timeout|proxyconnect|Client\.Timeout/,
    hint: 'The node cannot reach the registry. Check its route, firewall and proxy.',
  },
  {
    match: /context canceled|deadline exceeded|no progress|unexpected EOF/,
    hint: "The pull was cut short, and the kubelet will try again. If this is common, pre-pull or shrink the image, or raise the runtime's pull timeout.",
  },
];
