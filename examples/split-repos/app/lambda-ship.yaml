# The application's repository. It has no Terraform: `lambda-ship deploy --stack staging` sets the code.
store: { bucket: acme-artifacts, prefix: shop }

defaults:
  runtime: python3.12
  handler: app.handler

packages:
  api:
    source: api
    functions: ["shop-api-{stack}"]
    traffic: { alias: live, smoke: events/ping.json, steps: [10], wait: 5m }
  worker:
    source: worker
    functions: ["shop-worker-{stack}"]

stacks:
  staging: { traffic: { steps: [], wait: 0s } }
  prod: { from: staging }
