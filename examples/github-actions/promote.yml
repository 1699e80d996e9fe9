# Copy this to .github/workflows/, and replace OWNER and REF. docs/guides/ci.md lists what it expects of the repository.
name: promote
on: { push: { branches: [main] } }
permissions: { contents: read, id-token: write }

jobs:
  dev:
    runs-on: ubuntu-latest
    concurrency: dev
    outputs: { release: "${{ steps.verify.outputs.release }}" }
    steps:
      - uses: actions/checkout@v7
        with: { fetch-depth: 0 }
      - uses: hashicorp/setup-terraform@v4
        with: { terraform_version: 1.15.5, terraform_wrapper: false }
      - uses: OWNER/lambda-ship@REF
      - uses: aws-actions/configure-aws-credentials@v6
        with: { role-to-assume: "${{ vars.DEV_ROLE }}", aws-region: "${{ vars.AWS_REGION }}" }
      - run: lambda-ship test --stack dev
      - run: terraform -chdir=infra/dev init -input=false
      - run: lambda-ship up --stack dev --yes
      - id: verify
        run: |
          lambda-ship verify --stack dev --json > verified.json
          jq -r '"release=" + .release' verified.json >> "$GITHUB_OUTPUT"
      - run: lambda-ship sbom --stack dev > sbom.cdx.json
      - uses: actions/upload-artifact@v7
        with: { name: sbom, path: sbom.cdx.json }

  prod:
    needs: dev
    runs-on: ubuntu-latest
    environment: production
    concurrency: production
    # By the time of the approval, dev may run a newer release.
    env: { RELEASE: "${{ needs.dev.outputs.release }}" }
    steps:
      - uses: actions/checkout@v7
        with: { fetch-depth: 0 }
      - uses: hashicorp/setup-terraform@v4
        with: { terraform_version: 1.15.5, terraform_wrapper: false }
      - uses: OWNER/lambda-ship@REF
      - uses: aws-actions/configure-aws-credentials@v6
        with: { role-to-assume: "${{ vars.PROD_ROLE }}", aws-region: "${{ vars.AWS_REGION }}" }
      - run: terraform -chdir=infra/prod init -input=false
      - run: lambda-ship promote --from dev --to prod --release "$RELEASE"
      - run: lambda-ship up --stack prod --release "$RELEASE" --yes
