# Copy this to .gitlab-ci.yml. docs/guides/ci.md lists what it expects of the project.
# With `prod: { from: dev }` under `stacks`, production takes nothing but what this promotes.
stages: [dev, prod]

variables:
  AWS_WEB_IDENTITY_TOKEN_FILE: /tmp/web-identity-token
  GIT_DEPTH: "0"

default:
  # An image of yours with glibc, curl, git, Terraform, and what your builders need.
  image: $DEPLOY_IMAGE
  id_tokens:
    AWS_ID_TOKEN:
      aud: sts.amazonaws.com
  before_script:
    - printf %s "$AWS_ID_TOKEN" > "$AWS_WEB_IDENTITY_TOKEN_FILE"
    - tools=$(mktemp -d)
    - curl -fsSL --retry 3 -o "$tools/archive" "$LAMBDA_SHIP_URL"
    - echo "$LAMBDA_SHIP_SHA256  $tools/archive" | sha256sum -c
    - tar -xzf "$tools/archive" -C "$tools"
    - export PATH="$tools/lambda-ship:$PATH:$tools/lambda-ship/runtime/bin"

preview:
  stage: dev
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    AWS_ROLE_ARN: $READ_ONLY_ROLE
  script:
    - lambda-ship preview --stack '*'

dev:
  stage: dev
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  environment: dev
  resource_group: dev
  variables:
    AWS_ROLE_ARN: $DEV_ROLE
  script:
    - lambda-ship test --stack dev
    - terraform -chdir=infra/dev init -input=false
    - lambda-ship up --stack dev --yes
    - lambda-ship verify --stack dev --json > verified.json
    # By the time of the approval, dev may run a newer release.
    - echo "RELEASE=$(node -p 'require("./verified.json").release')" > release.env
    - lambda-ship sbom --stack dev > sbom.cdx.json
  artifacts:
    paths: [sbom.cdx.json]
    reports:
      dotenv: release.env

prod:
  stage: prod
  needs: [dev]
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      when: manual
  environment: production
  resource_group: production
  variables:
    AWS_ROLE_ARN: $PROD_ROLE
  script:
    - terraform -chdir=infra/prod init -input=false
    - lambda-ship promote --from dev --to prod --release "$RELEASE"
    - lambda-ship up --stack prod --release "$RELEASE" --yes
