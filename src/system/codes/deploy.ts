// Terraform, and the functions in Lambda.

export const ERRORS = {
  "approval-required": "A change needs approval, and there is nobody to ask.",
  "foreign-function": "`dev` found a function of another stack or account in the state.",
  "function-ambiguous": "Several functions use the package, and `--function` names none of them.",
  "function-missing": "Lambda does not have a function, version or alias that the command needs.",
  "import-missing": "The code imports something that is not in the package, its layers or the runtime.",
  "invoke-unanswered": "A call of a function got no result. It may have run.",
  "no-functions": "Nothing in Terraform's state uses a package.",
  "no-region": "No AWS region is set.",
  "not-a-dev-stack": "`dev` was run on a stack without `dev: true`.",
  "not-approved": "A plan was not approved.",
  "plan-invalid": "A file is not a Terraform plan.",
  "plan-missing": "The plan file does not exist.",
  "plan-too-large": "The plan is over the size limit.",
  "rollback-entangled": "Terraform cannot change the code without changing other resources too.",
  "stale-artifact": "The plan's artifacts are not what the sources would build.",
  "state-invalid": "Terraform's state cannot be read.",
  "terraform-failed": "Terraform failed.",
  "terraform-missing": "Terraform cannot be started.",
  "terraform-output-too-large": "Terraform's plan or state is over the size limit.",
  "update-failed": "A function does not run the code that `dev` gave it.",
  "watch-failed": "`dev` cannot watch that many folders.",
} as const;

export const WARNINGS = {
  "alias-routing": "An alias sends some requests to other code, as its configuration allows.",
  "block-unconfirmed": "No plan can tell whether a function should have a block that it lacks.",
  "changes-in-every-build": "A command rewrites a watched file in every build of `dev`.",
  "import-missing": "The code imports something that only a layer could have.",
  "logs-unread": "A function's log cannot be read for now.",
  "planning-again": "The provider failed on a new block, so `up` plans again.",
  "state-unread": "The state cannot be read, so the function is taken from the last deployment.",
  "terraform-warning": "Terraform warned during an apply.",
  "watch-incomplete": "`dev` cannot watch a folder.",
} as const;

/** The rules of `check`. `up` passes a finding that does not stop it on as a warning, with its rule as the code. */
export const RULE_IDS = [
  "empty-hash",
  "shared-output-path",
  "local-package",
  "unknown-block",
  "deferred-read",
  "stale-artifact",
  "target-mismatch",
  "layer-mismatch",
] as const;

export type RuleId = (typeof RULE_IDS)[number];
