import type { LiveCode } from "../../lambda/live-code.ts";
import { shellWord } from "../../system/text.ts";
import type { Subject } from "./subjects.ts";

export type Verdict = Subject & { expected: string; live: LiveCode | undefined } & (
    | { status: "live" }
    | { status: "drifted" | "not-applied" | "missing" | "failed"; message: string; fix: string }
  );

/** `up` is the command that deploys this stack. */
export function judge(subject: Subject, live: LiveCode | undefined, up: string): Verdict {
  const { kind, address, use } = subject;
  const expected = use.artifact.kind === "image" ? use.artifact.digest : use.artifact.hash;
  const facts = { ...subject, expected, live };
  const fault = (status: Exclude<Verdict["status"], "live">, message: string, fix: string): Verdict => ({
    ...facts,
    status,
    message,
    fix,
  });

  if (live === undefined) {
    return fault("missing", "it is in Terraform's state, but not in Lambda", `run ${up}, which creates it again`);
  }
  if (live.failure !== undefined) {
    return fault("failed", `its last update failed: ${live.failure}`, `correct that, and run ${up}`);
  }
  if (live.hash === expected) {
    const detached = subject.layers.find((arn) => !live.layers.includes(arn));
    if (detached === undefined) return { ...facts, status: "live" };
    return fault("drifted", `it runs without the layer ${detached}`, `run ${up}, which attaches the layer again`);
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
  const prevention =
    kind === "function" && use.artifact.kind !== "image"
      ? "; with code_sha256 set to the artifact's source_code_hash (AWS provider 6.27 and later), a plain apply does too"
      : "";
  return fault(
    "drifted",
    kind === "alias" ? "it points to a version with other code" : "its code was replaced outside Terraform",
    `run ${up}, which puts the artifact back${prevention}`,
  );
}
