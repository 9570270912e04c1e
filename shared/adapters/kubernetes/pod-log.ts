import type { IncomingMessage } from 'node:http';
import { KubeError } from '../../lib/errors.ts';
import { oneLine, truncate } from '../../lib/text.ts';
import { brokenOff } from './http.ts';

/** Reads the end of a container's log. The API's `limitBytes` is no use for that: it counts from the front. */

const KEPT_BYTES = 256 * 1024;
/** Runtimes store a long line in pieces of up to 16 KiB, and `tailLines` counts those. So this many are never large. */
const FEW_LINES = 16;

/** A kubelet has answered 200 before it opens the log, so its error comes as the body. */
const KUBELET_ERROR =
  /^(unable to retrieve container logs for \S+:\/\/\S+|failed to [^"\n]+"\/var\/(log\/pods|lib\/docker)\/.*|failed to get parse function: unsupported log format.*)\n?$/;

async function endOf(response: IncomingMessage): Promise<string> {
  let end = Buffer.alloc(0);
  try {
    for await (const part of response as AsyncIterable<Buffer>)
      end = Buffer.concat([end, part]).subarray(-KEPT_BYTES);
  } catch (error) {
    throw brokenOff(error);
  }
  return end.toString();
}

export async function readLogEnd(
  request: (lines: number) => Promise<IncomingMessage>,
  lines: number,
): Promise<string> {
  // What broke off lacks its end, which is the part that tells. Less of it may come in time.
  const text = await endOf(await request(lines)).catch(async () =>
    endOf(await request(Math.min(lines, FEW_LINES))),
  );
  if (KUBELET_ERROR.test(text))
    throw new KubeError(`the kubelet has no log: ${truncate(oneLine(text), 400)}`);
  return text;
}
