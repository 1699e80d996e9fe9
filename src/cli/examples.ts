import type { Command } from "commander";

/** For `--help` and the reference. A test parses each, and fails for a command that has none. */
export const EXAMPLES: Readonly<Record<string, readonly string[]>> = {
  init: [
    "lambda-ship init",
    "lambda-ship init --write --bucket acme-artifacts --create-bucket",
    "lambda-ship init --function shop-api --bucket acme-artifacts",
  ],
  build: [
    "lambda-ship build && terraform apply",
    "lambda-ship build --only api,worker --stack prod",
    "lambda-ship build --stack '*'",
  ],
  preview: ["lambda-ship preview", "lambda-ship preview --markdown --var-file plan.tfvars.json > comment.md"],
  inspect: ["lambda-ship inspect api"],
  sbom: ["lambda-ship build && lambda-ship sbom > sbom.cdx.json", "lambda-ship sbom --stack prod --release 3f2a91"],
  test: ["lambda-ship test", "lambda-ship test api 'orders-*'"],
  dev: ["lambda-ship dev --stack sandbox", "lambda-ship dev api --once"],
  invoke: ["lambda-ship invoke api --event event.json", "echo '{}' | lambda-ship invoke api --local --event -"],
  logs: ["lambda-ship logs api --since 2h", "lambda-ship logs api --follow"],
  check: [
    "terraform plan -out=tfplan && lambda-ship check tfplan",
    "lambda-ship check --ignore local-package:module.legacy -- -var env=dev",
  ],
  up: ["lambda-ship up", "lambda-ship up --stack prod --yes -- -var replicas=3"],
  deploy: [
    "lambda-ship deploy --stack staging",
    "lambda-ship deploy api --yes",
    "lambda-ship deploy --stack prod --release 3f2a91",
  ],
  shift: ["terraform apply tfplan && lambda-ship shift", "lambda-ship shift --abort"],
  verify: ["terraform apply && lambda-ship verify", "lambda-ship pull && lambda-ship verify"],
  status: ["lambda-ship status", "lambda-ship status --stack 'prod-*'"],
  history: ["lambda-ship history --stack prod", "lambda-ship history --log --json"],
  pull: ["lambda-ship pull && terraform destroy"],
  rollback: [
    "lambda-ship rollback --apply",
    "lambda-ship rollback && terraform apply && lambda-ship verify",
    "lambda-ship rollback 3f2a91 --only api",
  ],
  allow: ["lambda-ship allow api payments --stack prod"],
  promote: ["lambda-ship promote --from staging --to prod", "lambda-ship promote --from dev --to 'prod-*'"],
  gc: [
    "lambda-ship gc",
    "lambda-ship gc --yes --keep 20 --older-than 90d",
    "lambda-ship gc --yes --versions --images --stack prod",
  ],
};

export function addExamples(program: Command): void {
  for (const command of program.commands)
    command.addHelpText("after", ["\nExamples:", ...(EXAMPLES[command.name()] ?? [])].join("\n  "));
}
