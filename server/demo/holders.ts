import { once } from 'node:events';
import type { Client } from '../../client/index.ts';
import type { PlaybackCluster } from '../../shared/adapters/playback/playback-cluster.ts';
import { nodeLine } from './cast.ts';
import { DRAINED_NODE, LEASED_POOL } from './stories.ts';

const HOLDERS = ['sign app 4.2.0', 'sign cli 1.9.3', 'sign app 4.2.1', 'sign sdk 0.8.0'];

/** More holders than the pool has pods, so that some wait in line. A node is cordoned under one of the others. */
export async function holdLeases(
  client: Client,
  cluster: PlaybackCluster,
  signal: AbortSignal,
): Promise<void> {
  await Promise.all(
    HOLDERS.map((holder) =>
      client.withPod(LEASED_POOL, { holder, wait: '365d', signal }, async ({ node }, stopped) => {
        if (node === DRAINED_NODE) {
          const { type, object } = nodeLine(node, Date.now(), { cordoned: true });
          cluster.play(type, object);
        }
        if (!stopped.aborted) await once(stopped, 'abort');
      }),
    ),
  );
}
