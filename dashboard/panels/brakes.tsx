import type { Brake, ServiceStatus } from '../../shared/contract.ts';
import { Notice } from '../parts/layout.tsx';
import { localTime, sentence } from '../parts/text.ts';

/** The breaker, the pauses and the silences that bear on a pool, or on any. */
export function Brakes({ status: { reaper, alerts, ci }, only }: { status: ServiceStatus; only?: string }) {
  const notices = (title: string, all: Brake[]) =>
    all
      .filter(({ pool }) => !pool || !only || pool === only)
      .map(({ pool, until }) => (
        <Notice key={pool} title={title}>
          for {pool ?? 'every pool'}, until {until ? localTime(until) : 'further notice'}.
        </Notice>
      ));
  return (
    <>
      {reaper.breaker && <Notice title="The reaper has stopped itself.">{sentence(reaper.breaker)}</Notice>}
      {notices('Reaping is paused', reaper.pauses)}
      {notices('Re-runs are paused', ci.pauses)}
      {notices('Alerts are silenced', alerts.silences)}
    </>
  );
}
