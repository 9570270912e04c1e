/** What tells this podvigil from any other that watches the same cluster. It is written once, and no export holds it. */
export interface InstallationRecord {
  /** It signs the marks that podvigil puts on pods. */
  id: string;
  /** It seals what callers are to send back unread. */
  key: string;
  createdAt: number;
}
