# Copy this to .github/workflows/, and replace OWNER and REF. docs/guides/ci.md lists what it expects of the repository.
name: reviewed-plan
on: { push: { branches: [main] } }
permissions: { contents: read, id-token: write }
# A saved plan is good only for the state it was made from, so deployments queue.
concurrency: deploy

jobs:
  plan:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with: { fetch-depth: 0 }
      - uses: hashicorp/setup-terraform@v4
        with: { terraform_version: 1.15.5, terraform_wrapper: false }
      - uses: OWNER/lambda-ship@REF
      - uses: aws-actions/configure-aws-credentials@v6
        with: { role-to-assume: "${{ vars.PUBLISH_ROLE }}", aws-region: "${{ vars.AWS_REGION }}" }
      - run: lambda-ship build && lambda-ship test
      - run: terraform -chdir=infra init -input=false
      - run: terraform -chdir=infra plan -input=false -lock=false -out=tfplan
      - run: lambda-ship check infra/tfplan
      # A saved plan holds the state's secrets, and whoever can read the repository can download an artifact.
      - name: Encrypt the plan
        env: { PLAN_KEY: "${{ secrets.PLAN_KEY }}" }
        run: |
          : "${PLAN_KEY:?add the secret PLAN_KEY to the repository}"
          openssl enc -aes-256-cbc -pbkdf2 -pass env:PLAN_KEY -in infra/tfplan -out infra/tfplan.enc
      - uses: actions/upload-artifact@v7
        with: { name: plan, path: "infra/tfplan.enc\ninfra/lambda-ship.auto.tfvars.json", retention-days: 1 }

  apply:
    needs: plan
    runs-on: ubuntu-latest
    environment: production
    steps:
      - uses: actions/checkout@v7
        with: { fetch-depth: 0 }
      - uses: hashicorp/setup-terraform@v4
        with: { terraform_version: 1.15.5, terraform_wrapper: false }
      - uses: OWNER/lambda-ship@REF
      - uses: aws-actions/configure-aws-credentials@v6
        with: { role-to-assume: "${{ vars.DEPLOY_ROLE }}", aws-region: "${{ vars.AWS_REGION }}" }
      - uses: actions/download-artifact@v8
        with: { name: plan, path: infra }
      - name: Decrypt the plan
        env: { PLAN_KEY: "${{ secrets.PLAN_KEY }}" }
        run: openssl enc -d -aes-256-cbc -pbkdf2 -pass env:PLAN_KEY -in infra/tfplan.enc -out infra/tfplan
      - run: terraform -chdir=infra init -input=false
      - run: terraform -chdir=infra apply -input=false tfplan
      - run: lambda-ship verify
