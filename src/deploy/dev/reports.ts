/** A function or layer that `dev` looks after. */
export interface DevFunction {
  package: string;
  /** The Terraform address. */
  address: string;
  arn: string;
  /** `needs-up`: it lacks the package's current code, and only Terraform can give it that. */
  status: "updated" | "unchanged" | "needs-up";
  /** Why it needs `up`. */
  reason: string | null;
}

/** One package's new code is live, or waits for `up`. */
export interface DevUpdate {
  package: string;
  digest: string;
  /** The files whose change caused it, from the working folder. Empty for the first update. */
  files: string[];
  functions: DevFunction[];
  /** From the save. */
  durationMs: number;
}
