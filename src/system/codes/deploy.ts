// Terraform, and the functions in Lambda.

export const ERRORS = {
  "alarm-unknown": "`traffic.alarms` names an alarm that CloudWatch does not have.",
  "alias-moved": "Someone else moved an alias while lambda-ship was about to.",
  "approval-required": "A change needs approval, and there is nobody to ask.",
  "foreign-function": "`dev` or `deploy` found a function of another stack or account.",
  "function-ambiguous": "Several functions use the package, and `--function` names none of them.",
  "function-missing": "Lambda does not have a function, version or alias that the command needs.",
  "function-unstartable": "Lambda could not start a function, as when it cannot use its KMS key or its network.",
  "import-missing": "The code imports something that is not in the package, its layers or the runtime.",
  "invoke-unanswered": "A call of a function got no result. It may have run.",
  "log-class-unsupported": "A function's log group is of a class whose events cannot be listed.",
  "no-functions": "Nothing in Terraform's state uses a package.",
  "no-region": "No AWS region is set.",
  "no-shift": "`shift --abort` found no unfinished shift.",
  "not-a-dev-stack": "`dev` was run on a stack without `dev: true`.",
  "not-applied": "`shift` was run before Terraform had applied the release.",
  "not-approved": "A plan was not approved.",
  "plan-invalid": "A file is not a Terraform plan.",
  "plan-missing": "The plan file does not exist.",
  "plan-not-saved": "The backend cannot save a plan.",
  "plan-too-large": "The plan is over the size limit.",
  "rollback-entangled": "Terraform cannot change the code without changing other resources too.",
  "shift-running": "Another run is shifting the stack's aliases.",
  "target-mismatch": "Terraform gives a function a runtime or an architecture that its package cannot run on.",
  "stale-artifact": "The plan's artifacts are not what the sources would build.",
  "state-invalid": "Terraform's state cannot be read.",
  "state-locked": "Another run holds the lock of Terraform's state.",
  "terraform-failed": "Terraform failed.",
  "terraform-missing": "Terraform cannot be started.",
  "terraform-output-too-large": "Terraform's plan or state is over the size limit.",
  "traffic-setup": "A package's `traffic` lacks its alias, a published version or its smoke test's event.",
  "update-failed": "A function does not run the code that lambda-ship gave it.",
  "watch-failed": "`dev` cannot watch that many folders.",
} as const;

export const WARNINGS = {
  "alias-routing": "An alias sends some requests to other code, as its configuration allows.",
  "aliases-unlisted": "A function's aliases cannot be listed, so only the known ones are judged.",
  "block-unconfirmed": "No plan can tell whether a function should have a block that it lacks.",
  "changes-in-every-build": "A command rewrites a watched file in every build of `dev`.",
  "import-missing": "The code imports something that is not in the package, and no layer is known to have it.",
  "lambda-denied": "`rollback --apply` may not call Lambda itself, so it leaves the change to Terraform.",
  "layer-unread": "A layer of another root module cannot be read, so it is taken to be the one in the config.",
  "logs-unread": "A function's log cannot be read for now.",
  "route-unjudged": "It cannot be told what an alias, or a resource that names a version, is meant to serve.",
  "settings-unjudged": "Nothing tells which settings a function's earlier code ran with.",
  "state-unread": "The state cannot be read, so the function is taken from the last deployment.",
  "terraform-warning": "Terraform warned during an apply.",
  "warm-up-unread": "The status of an alias's provisioned concurrency cannot be read.",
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
  "import-missing",
  "ignored-code",
  "deployed-twice",
  "settings-changed",
  "not-serving",
  "load-failed",
  "traffic-setup",
  "alias-bypassed",
  "shift-under-way",
] as const;

/** The rules about packages that have `traffic`. */
export const TRAFFIC_RULES = ["traffic-setup", "alias-bypassed", "shift-under-way"] as const;

export type RuleId = (typeof RULE_IDS)[number];
