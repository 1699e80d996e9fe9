# AWS Signer reads from S3, so the local store does not work here.
store:
  bucket: ${ARTIFACT_BUCKET}
  prefix: code-signing

packages:
  api:
    source: api
    runtime: python3.12
    handler: app.handler
