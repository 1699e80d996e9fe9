# lambda-ship build && terraform -chdir=infra apply && lambda-ship verify
store:
  bucket: ${ARTIFACT_BUCKET}
  prefix: community-module

terraform:
  dir: infra

packages:
  api:
    source: api
    runtime: python3.13
    handler: app.handler
