import type { LiveCode } from "../../aws/lambda/live-code.ts";
import { shellWord } from "../../system/text.ts";
import { describeShare, type Routing } from "./routing.ts";
import type { Subject } from "./subjects.ts";

export type Verdict = Subject & { expected: string; live: LiveCode | undefined } & (
    | { status: "live" }
    | { status: "drifted" | "not-applied" | "missing" | "failed"; message: string; fix: string }
  );

/** What was found out about a subject. */
export interface Observation {
  /** The hash that it should have. */
  expected: string;
  live: LiveCode | undefined;
  /** For an alias. */
  routing: Routing | undefined;
  /** The blocks that a function's configuration declares, and that it lacks. */
  missingBlocks: readonly string[];
}

/** `up` is the command that deploys this stack. */
export function judge(subject: Subject, observation: Observation, up: string): Verdict {
  const { kind, address, use } = subject;
  const { expected, routing, missingBlocks } = observation;
  const latest = observation.live;
  const { published } = latest ?? {};
  const isPublishedWrong = latest?.hash === expected && published !== undefined && published.hash !== expected;
  const live = latest && isPublishedWrong ? { ...latest, hash: published.hash } : latest;
  const compared = { ...subject, expected, live };
  const fault = (status: Exclude<Verdict["status"], "live">, message: string, fix: string): Verdict => ({
    ...compared,
    status,
    message,
    fix,
  });

  if (live === undefined) {
    return fault("missing", "it is in Terraform's state, but not in Lambda", `run ${up}, which creates it again`);
  }
  const failure = live.failure ?? published?.failure;
  if (failure !== undefined) return fault("failed", failure, `correct that, and run ${up}`);
  // A signed function's hash is that of the object in the state, whichever artifact was signed.
  const isApplied = !use.isSigned || use.digest === use.artifact.digest;
  if (live.hash === expected && isApplied) {
    const detached = subject.layers.find((arn) => !live.layers.includes(arn));
    if (detached !== undefined)
      return fault("drifted", `it runs without the layer ${detached}`, `run ${up}, which attaches the layer again`);
    if (routing && routing.otherShare > 0 && !routing.isDeclared)
      return fault("drifted", describeShare(routing), `run ${up}, which restores the routing that Terraform declares`);
    if (missingBlocks.length === 0) return { ...compared, status: "live" };
    return fault(
      "not-applied",
      `it lacks the ${missingBlocks.join(" and ")} that its configuration declares`,
      `plan and apply again, or run ${up}`,
    );
  }
  if (use.digest !== use.artifact.digest) {
    return fault(
      "not-applied",
      "Terraform's state names another artifact than tfvars does",
      `run ${up}; if that plans no change here, remove the code's arguments from ignore_changes`,
    );
  }
  if (kind === "layer") {
    return fault(
      "drifted",
      "this version was published from other bytes than the artifact's",
      `pass the artifact's object version to the layer, and run ${up} -- -replace=${shellWord(address)}`,
    );
  }
  const fix = `run ${up}, which puts the ${use.isSigned ? "signed object" : "artifact"} back`;
  if (routing) return fault("drifted", describeShare(routing), fix);
  if (isPublishedWrong) return fault("drifted", "$LATEST.PUBLISHED, which serves it, has other code", fix);
  const prevention =
    use.artifact.kind !== "image" && !use.isSigned
      ? "; with code_sha256 set to the artifact's source_code_hash (AWS provider 6.27 and later), a plain apply does too"
      : "";
  return fault("drifted", "its code was replaced outside Terraform", fix + prevention);
}
