# Copy this to .github/workflows/, and replace OWNER and REF. docs/guides/ci.md lists what it expects of the repository.
name: deploy
on: { push: { branches: [main] } }
permissions: { contents: read, id-token: write }
concurrency: deploy

jobs:
  deploy:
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
      - run: terraform -chdir=infra init -input=false
      - run: lambda-ship up --yes
