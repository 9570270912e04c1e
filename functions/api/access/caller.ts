/** Who is asking, and what they may do. */

export type Action = 'read' | 'read-logs' | 'use' | 'operate';

export interface Caller {
  /** For the log. */
  name: string;
  /** With no namespace, or no pool, it asks about all of them. */
  may(action: Action, where?: { namespace?: string; pool?: string }): Promise<boolean>;
  /** The namespace of its service account. */
  namespace?: string;
  /** The pod that its token was made for. */
  pod?: { name: string; uid: string };
}

export const OPERATOR: Caller = { name: 'the operator token', may: async () => true };

export const CLIENT: Caller = {
  name: 'the client token',
  may: async (action) => action === 'read' || action === 'use',
};

/** With no token set, the service answers this machine only. */
export const LOCAL_USER: Caller = { ...OPERATOR, name: 'a user of this machine' };

export const NOBODY: Caller = { name: 'nobody', may: async () => false };
