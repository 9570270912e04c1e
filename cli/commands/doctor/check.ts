type StackCheck = 'stack' | 'lambda' | 'eks' | 'access' | 'secrets' | 'queues' | 'alarms' | 'watcher';

export interface Check {
  name: StackCheck | 'cluster' | 'config' | 'rights' | 'budgets' | 'backend' | 'token' | 'ci' | 'service';
  /** `skip`: it depends on a check that failed. */
  status: 'ok' | 'warn' | 'fail' | 'skip';
  detail: string;
  fix: string | null;
}

export type Diagnosis = Omit<Check, 'name'>;

export const ok = (detail: string): Diagnosis => ({ status: 'ok', detail, fix: null });
export const skip = (detail: string): Diagnosis => ({ status: 'skip', detail, fix: null });
export const warn = (detail: string, fix: string): Diagnosis => ({ status: 'warn', detail, fix });
export const fail = (detail: string, fix: string): Diagnosis => ({ status: 'fail', detail, fix });
