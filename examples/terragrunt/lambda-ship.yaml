# cd live/prod
# lambda-ship build
# terragrunt apply
# lambda-ship verify
store:
  bucket: ${ARTIFACT_BUCKET}
  prefix: terragrunt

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
