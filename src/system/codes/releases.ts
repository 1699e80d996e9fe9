// Releases, their history, and gc.

export const ERRORS = {
  "artifact-collected": "gc is deleting a zip or an image that the command needs.",
  "foreign-code": "A function runs code that no release has.",
  "no-deployment": "No release runs, and none is on record as deployed.",
  "no-earlier-deployment": "No good release was seen running before the current one.",
  "old-code": "The build would bring back code that was rolled back.",
  "prefix-shared": "Another repository has used the store's prefix.",
  "record-missing": "The record of a deployed release is gone.",
  "reference-unreadable": "gc cannot tell what is in use, so it deleted nothing.",
  "release-mixed": "The functions run code of more than one release.",
  "release-uncommitted": "What runs in the dev stack has changes that were never committed.",
  "release-unknown": "No release, or more than one, matches the id.",
  "rollback-ambiguous": "It is not known which release ran last.",
  "running-unknown": "Neither Lambda nor Terraform's state could tell what runs.",
  "stack-built-in": "A package to promote was built with its stack's name in a variable.",
  "stack-protected": "A stack with `from` does not take this code.",
} as const;

export const WARNINGS = {
  "bucket-shared": "gc keeps the zips in a bucket that a store with other records may use.",
  "built-in-differs": "A promoted package was built with another value of a variable than is set here.",
  "dirty-release": "The release was built with uncommitted changes.",
  "failed-release": "This very build failed to deploy last time.",
  "foreign-code": "A function runs code that no release has.",
  "image-unconfirmed": "ECR could not be asked whether a release's image still exists.",
  "lambda-unread": "Lambda could not be asked, so Terraform's state was used.",
  "nothing-runs": "No function runs a release, so the last deployed one was chosen.",
  "older-commit": "The build is from a commit that lacks changes of the deployed one.",
  "prefix-shared": "Another repository builds into the store's prefix.",
  "release-lacks-package": "The release lacks a package, whose entry in tfvars was kept.",
  "stack-unconfigured": "The store has releases of a stack that the config does not put there.",
  "stack-unseen": "gc keeps what was built since a stack's last deployment on record.",
  "state-behind": "Terraform's state may not have the code that runs.",
  "undeployed-code": "tfvars also holds code that does not run yet.",
  "versions-unjudged": "gc keeps the versions of a function that Terraform's state lacks.",
} as const;
