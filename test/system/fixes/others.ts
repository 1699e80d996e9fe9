// The error codes that have no row in builds.ts or deployments.ts.

/** The test that follows the fix, by its path in test/. These need a server, a registry or a compiler, or more steps. */
export const FOLLOWED_IN = {
  "access-denied": "e2e/store/access.test.ts",
  "addon-abi": "e2e/builders/node-apart.test.ts",
  "alarm-unknown": "deploy/shift/shift.test.ts",
  "bucket-missing": "e2e/adoption/bucket.test.ts",
  "bucket-not-versioned": "e2e/store/access.test.ts",
  "config-conflict": "migrate/discovery.test.ts",
  "dependency-leftovers": "e2e/builders/python-stale.test.ts",
  "embed-excluded": "e2e/builders/go.test.ts",
  "esm-required": "e2e/builders/node-apart.test.ts",
  "foreign-function": "deploy/dev/once.test.ts",
  "function-ambiguous": "deploy/remote/invoke.test.ts",
  "function-missing": "deploy/remote/invoke.test.ts",
  "glibc-too-new": "e2e/run/native-starts.test.ts",
  "go-module-missing": "e2e/builders/go.test.ts",
  "go-settings-ignored": "e2e/builders/go.test.ts",
  "hcl-invalid": "migrate/discovery.test.ts",
  "image-architecture": "e2e/builders/image-and-layer.test.ts",
  "image-invalid": "e2e/builders/image-and-layer.test.ts",
  "image-missing": "e2e/builders/image-and-layer.test.ts",
  "image-unusable": "e2e/releases/promote.test.ts",
  "install-script-needed": "e2e/builders/node-apart.test.ts",
  "lifecycle-rule": "e2e/store/invariants.test.ts",
  "lockfile-lacks-platform": "e2e/builders/node-apart.test.ts",
  "memory-limit": "e2e/limits.test.ts",
  "no-credentials": "e2e/store/access.test.ts",
  "no-earlier-deployment": "releases/what-runs.test.ts",
  "not-applied": "deploy/shift/shift.test.ts",
  "not-approved": "engine/engine.test.ts",
  "pin-unavailable": "e2e/builders/pins.test.ts",
  "prefix-shared": "releases/origin.test.ts",
  "region-without-bucket": "e2e/store/regions.test.ts",
  "release-uncommitted": "releases/protected.test.ts",
  "repository-missing": "e2e/builders/image-build.test.ts",
  "secret-in-image": "e2e/builders/image-build.test.ts",
  "stack-built-in": "releases/protected.test.ts",
  "stack-protected": "releases/protected.test.ts",
  "target-mismatch": "deploy/target-fit.test.ts",
  "terraform-not-root": "migrate/discovery.test.ts",
  "traffic-setup": "deploy/shift/set-up.test.ts",
  "uncommitted-changes": "migrate/discovery.test.ts",
  "wrong-region": "e2e/store/access.test.ts",
  "zip-too-large": "releases/who-may-write.test.ts",
};

/** By the reason why they are no stop of an ordinary project. */
export const NOT_ORDINARY = {
  "an outage, or a fault of this machine": [
    ...["aws-request-failed", "bad-credentials", "bucket-incomplete", "disk-full", "endpoint-unreachable"],
    ...["file-system", "function-unstartable", "git-failed", "image-push-failed", "invoke-unanswered"],
    ...["running-unknown", "update-failed", "update-in-progress", "watch-failed"],
  ],
  "something else is at work, or stopped the command": [
    ...["aborted", "alias-moved", "artifact-collected", "interrupted", "locked", "shift-running", "source-changed"],
    ...["state-locked", "store-conflict"],
  ],
  "damage to what was stored, or a bug": [
    ...["artifact-damaged", "artifact-missing", "format-too-new", "hash-mismatch", "internal", "record-damaged"],
    ...["record-missing", "reference-unreadable", "rewrite-failed", "state-invalid"],
  ],
  "misuse: the command was asked for what cannot be": [
    ...["bucket-name-taken", "ca-bundle", "cannot-run-locally", "log-class-unsupported"],
    ...["no-region", "no-shift", "plan-invalid", "plan-missing", "usage"],
  ],
  "another tool rejects the user's code, and its own words are the fix": [
    ...["image-build-failed", "terraform-failed"],
  ],
  "far beyond what projects do": [
    ...["config-too-large", "dependency-cycle", "plan-too-large", "terraform-output-too-large", "too-many-files"],
  ],
  "a backend or a dependency between resources that few have, and that leaves the step to Terraform": [
    ...["plan-not-saved", "rollback-entangled"],
  ],
};
