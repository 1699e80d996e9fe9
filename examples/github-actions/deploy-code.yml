# For a repository that has the functions' code, and no Terraform. Copy this to .github/workflows/, and replace OWNER and REF.
name: deploy-code
on: { push: { branches: [main] } }
permissions: { contents: read, id-token: write }
concurrency: staging

jobs:
  deploy:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with: { fetch-depth: 0 }
      - uses: OWNER/lambda-ship@REF
      - uses: aws-actions/configure-aws-credentials@v6
        with: { role-to-assume: "${{ vars.DEPLOY_ROLE }}", aws-region: "${{ vars.AWS_REGION }}" }
      - run: lambda-ship deploy --stack staging --yes
