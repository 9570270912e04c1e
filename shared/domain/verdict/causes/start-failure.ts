import { subject } from '../../facts/containers.ts';
import type { Container } from '../../snapshots/types.ts';
import type { Evidence } from '../evidence.ts';
import { read } from '../messages/reading.ts';
import { CONTAINER } from '../messages/runtime.ts';
import { advise, type Finding, sentence } from './finding.ts';

/** Each layer of the runtime wraps the error of the one below. */
const WRAPPERS =
  /^.*(failed (to )?create pod sandbox|unable to start container process|runc create failed|OCI runtime create failed|container create failed|failed to create (containerd|shim) task|error during container init|stderr): /is;

export const runtimeError = (message: string): string =>
  message.replace(/: unknown$/, '').replace(WRAPPERS, '') || message;

export function startFailure(evidence: Evidence, container: Container, message = ''): Finding {
  const [, binary] =
    message.match(/exec:? \\?"?([^\s"\\]+)\\?"?: /) ?? message.match(/executable file `([^`]+)`/) ?? [];
  const reading = read(CONTAINER, message);
  const lead = `${subject(container)} could not start`;
  const image = container.image ? `the image ${container.image}` : 'its image';
  if (binary && /no such file|not found/i.test(message) && reading?.kind !== 'node-fault') {
    // The runtime found a file that it then fails to run, if what is missing is the file's interpreter.
    const looked = /stat |not found/.test(message);
    return {
      kind: 'start-error',
      summary: sentence(lead, `${binary}${looked ? '' : ', or its interpreter,'} is not in its image`),
      hint: `Add ${binary} to ${image}, or change the command.`,
    };
  }
  return {
    kind: 'start-error',
    summary: sentence(lead, runtimeError(message)),
    hint: `Check its command, mounts and securityContext against ${image}.`,
    ...advise(evidence, reading),
  };
}
