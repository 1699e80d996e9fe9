# lambda-ship build --stack prod
# (cd live/prod && terragrunt apply)
# lambda-ship verify --stack prod
store:
  bucket: ${ARTIFACT_BUCKET}
  prefix: terragrunt

terraform:
  # verify reads the state through it.
  binary: terragrunt

packages:
  worker:
    source: worker
    runtime: python3.13
    handler: app.handler

# One stack for each unit. Its tfvars file is written into the unit's folder.
stacks:
  prod:
    terraform:
      dir: live/prod
