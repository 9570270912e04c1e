// Waits for a pod that was just submitted to Kueue:  node kueue-launch.mjs ml/train-0
import { DoomedError, waitUntilReady } from 'podvigil/client';

try {
  const pod = await waitUntilReady(process.argv[2], { timeout: '2h' });
  console.log(`${pod.name} is ready at ${pod.ip}`);
} catch (error) {
  if (!(error instanceof DoomedError)) throw error;
  const { summary, lastKnown, hint, retryable } = error.verdict;
  console.error(`${summary}\nLast known: ${lastKnown}\n${hint}`);
  // 75 tells the caller that submitting it again may well work.
  process.exitCode = retryable ? 75 : 1;
}
