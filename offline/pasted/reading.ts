import { systemClock } from '../../shared/ports/clock.ts';
import { Glimpses } from './glimpses.ts';
import { LoneStatuses } from './lone-statuses.ts';

const MAX_NOTES = 10;

/** What the parts of one input share. */
export class PastedText {
  readonly present = systemClock.now();
  /** The time that `--now` gives. */
  readonly now: number | undefined;
  /** What could not be read, or only in part. Each goes after the input's name. */
  readonly notes: string[] = [];
  readonly statuses = new LoneStatuses(() => this.newName());
  readonly glimpses = new Glimpses();
  /** When a description in the input was printed. */
  printedAt: number | undefined;
  #unnamed = 0;

  constructor(now?: number) {
    this.now = now;
  }

  note(text: string): void {
    if (this.notes.length < MAX_NOTES) this.notes.push(text);
    else this.notes[MAX_NOTES] = 'has more that was not read in full.';
  }

  newName(): string {
    return ++this.#unnamed === 1 ? 'unnamed' : `unnamed-${this.#unnamed}`;
  }
}
