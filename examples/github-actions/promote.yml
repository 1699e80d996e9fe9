# Copy this to .github/workflows/. docs/ci.md lists what it expects of the repository.
# With `prod: { from: dev }` under `stacks`, production takes nothing but what this promotes.
name: promote

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read
  id-token: write

defaults:
  run:
    shell: bash

env:
  AWS_REGION: ${{ vars.AWS_REGION }}

jobs:
  preview:
    # A pull request from a fork gets no OIDC token.
    if: github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    permissions:
      contents: read
      id-token: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 22 }
      - run: npm ci && echo "$PWD/node_modules/.bin" >> "$GITHUB_PATH"
      - uses: aws-actions/configure-aws-credentials@v5
        with: { role-to-assume: "${{ vars.READ_ONLY_ROLE }}", aws-region: "${{ env.AWS_REGION }}" }
      - run: lambda-ship preview --stack '*' --markdown > comment.md
      # The comment also says which stack failed.
      - if: ${{ !cancelled() }}
        run: test ! -s comment.md || gh pr comment "$NUMBER" --body-file comment.md --edit-last --create-if-none
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}

  dev:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    concurrency: dev
    outputs:
      release: ${{ steps.verify.outputs.release }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 22 }
      - uses: hashicorp/setup-terraform@v3
        with: { terraform_wrapper: false }
      - run: npm ci && echo "$PWD/node_modules/.bin" >> "$GITHUB_PATH"
      - uses: aws-actions/configure-aws-credentials@v5
        with: { role-to-assume: "${{ vars.DEV_ROLE }}", aws-region: "${{ env.AWS_REGION }}" }
      - run: lambda-ship test --stack dev
      - run: terraform -chdir=infra/dev init -input=false
      - run: lambda-ship up --stack dev --yes
      - id: verify
        run: |
          lambda-ship verify --stack dev --json > verified.json
          echo "release=$(node -p 'require("./verified.json").release')" >> "$GITHUB_OUTPUT"
      - run: lambda-ship sbom --stack dev > sbom.cdx.json
      - uses: actions/upload-artifact@v4
        with: { name: sbom, path: sbom.cdx.json }

  prod:
    needs: dev
    runs-on: ubuntu-latest
    environment: production
    concurrency: production
    env:
      # By the time of the approval, dev may run a newer one.
      RELEASE: ${{ needs.dev.outputs.release }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 22 }
      - uses: hashicorp/setup-terraform@v3
        with: { terraform_wrapper: false }
      - run: npm ci && echo "$PWD/node_modules/.bin" >> "$GITHUB_PATH"
      - uses: aws-actions/configure-aws-credentials@v5
        with: { role-to-assume: "${{ vars.PROD_ROLE }}", aws-region: "${{ env.AWS_REGION }}" }
      - run: terraform -chdir=infra/prod init -input=false
      - run: lambda-ship promote --from dev --to prod --release "$RELEASE"
      - run: lambda-ship up --stack prod --release "$RELEASE" --yes
