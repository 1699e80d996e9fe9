import { type Problem, ShipError } from "../../system/errors.ts";

export interface Candidate {
  id: string;
  /** With its id, commit and time, and what is known of it. */
  description: string;
}

/** There is no safe answer to which release is meant. Call again with the id of one of `candidates`, newest first. */
export class ChoiceError extends ShipError {
  readonly candidates: readonly Candidate[];

  constructor(problem: Problem, candidates: readonly Candidate[]) {
    super(problem);
    this.candidates = candidates;
  }
}
