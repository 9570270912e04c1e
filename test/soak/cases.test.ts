import { describe } from 'vitest';
import { testEveryCase } from '../support/pipeline-cases.ts';

describe('every case, through the whole pipeline on aws', () => testEveryCase('aws'));
