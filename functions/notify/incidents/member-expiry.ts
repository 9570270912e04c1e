import { isActive, memberExpiry } from '../../../shared/domain/alerts/incident.ts';
import type { IncidentRecord, MemberRecord } from '../../../shared/domain/records/alert.ts';
import type { Deps } from '../../../shared/services/deps.ts';

/** Moves a member's expiry if it must move, which it seldom does. */
export async function updateExpiry(
  { store, config, clock }: Deps,
  incident: IncidentRecord,
  member: MemberRecord,
): Promise<void> {
  const expiresAt = memberExpiry(member, isActive(incident), config.historyFor, clock.now());
  if (expiresAt === member.expiresAt) return;
  await store.members.update(`${incident.id}|${member.verdict.uid}`, (old) => old && { ...old, expiresAt });
}
