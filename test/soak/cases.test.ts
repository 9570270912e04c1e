import { describe } from 'vitest';
import { testCases } from '../support/pipeline-cases.ts';

describe.each(['embedded', 'aws'])('every case, through the whole pipeline on %s', (backend) =>
  testCases(backend),
);
