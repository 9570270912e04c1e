import type { Brake } from '../../shared/contract.ts';
import type { View } from '../dom.ts';
import { notice } from './parts.ts';

/** The pauses or silences that bear on the chosen pool. */
export const brakeNotices = (title: string, brakes: Brake[], chosenPool: string | undefined): View[] =>
  brakes
    .filter(({ pool }) => !pool || !chosenPool || pool === chosenPool)
    .map(({ pool, until }) =>
      notice(
        'warn',
        title,
        `for ${pool ?? 'every pool'}, until ${until ? new Date(until).toLocaleString() : 'further notice'}.`,
      ),
    );
