# Copy this to .gitlab-ci.yml. docs/guides/ci.md lists what it expects of the project.
stages: [plan, apply]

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
  stage: plan
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    AWS_ROLE_ARN: $READ_ONLY_ROLE
  script:
    - lambda-ship preview --var-file infra/plan.tfvars.json
    - lambda-ship test
    - terraform -chdir=infra init -input=false
    - terraform -chdir=infra plan -input=false -lock=false -var-file=plan.tfvars.json

plan:
  stage: plan
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    AWS_ROLE_ARN: $PUBLISH_ROLE
  script:
    - lambda-ship build
    - lambda-ship test
    - terraform -chdir=infra init -input=false
    - terraform -chdir=infra plan -input=false -lock=false -out=tfplan
    - lambda-ship check infra/tfplan
  artifacts:
    # A saved plan holds the state's secrets.
    access: developer
    expire_in: 1 day
    paths:
      - infra/tfplan
      - infra/lambda-ship.auto.tfvars.json

apply:
  stage: apply
  needs: [plan]
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      when: manual
  environment: production
  resource_group: production
  variables:
    AWS_ROLE_ARN: $DEPLOY_ROLE
  script:
    - terraform -chdir=infra init -input=false
    - terraform -chdir=infra apply -input=false tfplan
    - lambda-ship verify
