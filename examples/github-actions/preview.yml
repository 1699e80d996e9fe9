# Copy this to .github/workflows/, and replace OWNER and REF. docs/guides/ci.md lists what it expects of the repository.
name: preview
on: pull_request
permissions: { contents: read, id-token: write, pull-requests: write }
concurrency: { group: "preview-${{ github.ref }}", cancel-in-progress: true }

jobs:
  preview:
    # A pull request from a fork or from Dependabot gets no AWS credentials.
    if: github.event.pull_request.head.repo.full_name == github.repository && github.actor != 'dependabot[bot]'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with: { persist-credentials: false }
      - uses: hashicorp/setup-terraform@v4
        with: { terraform_version: 1.15.5, terraform_wrapper: false }
      - uses: aws-actions/configure-aws-credentials@v6
        with: { role-to-assume: "${{ vars.READ_ONLY_ROLE }}", aws-region: "${{ vars.AWS_REGION }}" }
      - uses: OWNER/lambda-ship@REF
        with: { preview: true, var-file: infra/plan.tfvars.json }
      - run: lambda-ship test
      - run: terraform -chdir=infra init -input=false
      - run: terraform -chdir=infra plan -input=false -lock=false -var-file=plan.tfvars.json
