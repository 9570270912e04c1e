import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { sleep } from '../../../shared/lib/time.ts';

interface Entry {
  pid: number;
  parent: number;
  group: number;
}

/** Living processes. A slim container has /proc and no ps; macOS has it the other way round. */
function processes(): Entry[] {
  const lines = existsSync('/proc/self/stat')
    ? readdirSync('/proc')
        .filter((name) => /^\d+$/.test(name))
        .map(readStat)
    : runPs();
  return lines.flatMap((line) => {
    const [pid, state = 'Z', parent, group] = line.trim().split(/\s+/);
    return state.startsWith('Z') ? [] : { pid: Number(pid), parent: Number(parent), group: Number(group) };
  });
}

function readStat(pid: string): string {
  try {
    return readFileSync(`/proc/${pid}/stat`, 'utf8').replace(/\(.*\)/s, '');
  } catch {
    return '';
  }
}

function runPs(): string[] {
  try {
    return execFileSync('ps', ['-A', '-o', 'pid=,stat=,ppid=,pgid='], {
      encoding: 'utf8',
      timeout: 5000,
    }).split('\n');
  } catch {
    return [];
  }
}

export function send(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch {
    // It has ended already.
  }
}

/** Ends a group's leader, the group, and descendants that left it: SIGTERM, then SIGKILL for what is left. */
export async function endTree(leader: number, graceMs: number): Promise<void> {
  let members = new Set<number>();
  const survivors = () => {
    const all = processes();
    members = new Set(
      all.filter(({ pid, group }) => group === leader || members.has(pid)).map(({ pid }) => pid),
    );
    // A Set's loop also visits what is added during it, and so walks down the tree.
    for (const member of members) for (const { pid, parent } of all) if (parent === member) members.add(pid);
    return all.filter(({ pid }) => members.has(pid));
  };
  const signalAll = (signal: NodeJS.Signals) => {
    const strays = survivors().filter(({ group }) => group !== leader);
    for (const pid of [process.platform === 'win32' ? leader : -leader, ...strays.map((stray) => stray.pid)])
      send(pid, signal);
  };

  signalAll('SIGTERM');
  for (const deadline = Date.now() + graceMs; Date.now() < deadline && survivors().length > 0; )
    await sleep(50);
  if (survivors().length > 0) signalAll('SIGKILL');
}
