#!/bin/sh
# Run in the root module, after `terraform init`. In a pipeline, the review is the approval between two jobs.
set -eu

review() {
  printf 'Apply this plan? [y/N] '
  read -r answer
  [ "$answer" = y ]
}

lambda-ship build
for _ in 1 2 3; do
  # Shows the plan and saves it: the whole one, or its first stage if a new block needs one.
  lambda-ship check --out tfplan --json > check.json || { cat check.json; exit 1; }
  review
  terraform apply -input=false tfplan
  if [ "$(node -p 'require("./check.json").saved')" = plan ]; then exec lambda-ship verify; fi
done
echo "A block still waits for its values after three stages." >&2
exit 1
