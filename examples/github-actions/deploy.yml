# Copy this to .github/workflows/. docs/ci.md lists what it expects of the repository.
name: deploy

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read
  id-token: write

# A saved plan is good only for the state it was made from, so deployments queue.
concurrency:
  group: deploy-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  AWS_REGION: ${{ vars.AWS_REGION }}
  # A plan can be applied only by the version that made it.
  TERRAFORM_VERSION: 1.15.5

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
      - uses: hashicorp/setup-terraform@v3
        with: { terraform_version: "${{ env.TERRAFORM_VERSION }}", terraform_wrapper: false }
      - run: npm ci && echo "$PWD/node_modules/.bin" >> "$GITHUB_PATH"
      - uses: aws-actions/configure-aws-credentials@v5
        with: { role-to-assume: "${{ vars.READ_ONLY_ROLE }}", aws-region: "${{ env.AWS_REGION }}" }
      - run: lambda-ship preview --markdown --var-file infra/plan.tfvars.json > comment.md
      - run: gh pr comment "$NUMBER" --body-file comment.md --edit-last --create-if-none
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
      - run: lambda-ship test
      - run: terraform -chdir=infra init -input=false
      - run: terraform -chdir=infra plan -input=false -lock=false -var-file=plan.tfvars.json

  build:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    strategy:
      matrix:
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 22 }
      - run: npm ci && echo "$PWD/node_modules/.bin" >> "$GITHUB_PATH"
      - uses: aws-actions/configure-aws-credentials@v5
        with: { role-to-assume: "${{ vars.PUBLISH_ROLE }}", aws-region: "${{ env.AWS_REGION }}" }
      - run: lambda-ship build --shard "$SHARD"
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}

  plan:
    needs: build
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 22 }
      - uses: hashicorp/setup-terraform@v3
        with: { terraform_version: "${{ env.TERRAFORM_VERSION }}", terraform_wrapper: false }
      - run: npm ci && echo "$PWD/node_modules/.bin" >> "$GITHUB_PATH"
      - uses: aws-actions/configure-aws-credentials@v5
        with: { role-to-assume: "${{ vars.PUBLISH_ROLE }}", aws-region: "${{ env.AWS_REGION }}" }
      # The shards have stored every package, so this only writes the tfvars file.
      - run: lambda-ship build
      - run: lambda-ship test
      - run: terraform -chdir=infra init -input=false
      - run: terraform -chdir=infra plan -input=false -lock=false -out=tfplan
      - run: lambda-ship check infra/tfplan
      # A saved plan holds the state's secrets, and whoever can read the repository can download an artifact.
      - name: Encrypt the plan
        run: |
          : "${PLAN_KEY:?add the secret PLAN_KEY to the repository}"
          openssl enc -aes-256-cbc -pbkdf2 -pass env:PLAN_KEY -in infra/tfplan -out infra/tfplan.enc
        env:
          PLAN_KEY: ${{ secrets.PLAN_KEY }}
      - uses: actions/upload-artifact@v4
        with:
          name: plan
          path: |
            infra/tfplan.enc
            infra/lambda-ship.auto.tfvars.json
          retention-days: 1

  apply:
    needs: plan
    runs-on: ubuntu-latest
    environment: production
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 22 }
      - uses: hashicorp/setup-terraform@v3
        with: { terraform_version: "${{ env.TERRAFORM_VERSION }}", terraform_wrapper: false }
      - run: npm ci && echo "$PWD/node_modules/.bin" >> "$GITHUB_PATH"
      - uses: aws-actions/configure-aws-credentials@v5
        with: { role-to-assume: "${{ vars.DEPLOY_ROLE }}", aws-region: "${{ env.AWS_REGION }}" }
      - uses: actions/download-artifact@v5
        with: { name: plan, path: infra }
      - name: Decrypt the plan
        run: openssl enc -d -aes-256-cbc -pbkdf2 -pass env:PLAN_KEY -in infra/tfplan.enc -out infra/tfplan
        env:
          PLAN_KEY: ${{ secrets.PLAN_KEY }}
      - run: terraform -chdir=infra init -input=false
      - run: terraform -chdir=infra apply -input=false tfplan
      - run: lambda-ship verify
