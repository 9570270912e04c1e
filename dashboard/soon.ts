import type { Verdict } from '../shared/contract.ts';
export interface Death {
  at: string;
  pod: Verdict;
}
export interface NodeSummary {
  name: string;
  ready: boolean;
  risk: Verdict['risk'];
  suspect: boolean;
  evidence: string | null;
  deaths: number;
  successes: number;
}
export interface ReportRow {
  key: string | null;
  deaths: number;
  retryable: number;
  podHours: number;
  cpuHours: number;
  gpuHours: number;
  platformHours: number;
}
export interface Report {
  since: string;
  rows: ReportRow[];
}
