import type { Result } from '../result.ts';
export const cost = async (): Promise<Result> => ({ figures: [] });
