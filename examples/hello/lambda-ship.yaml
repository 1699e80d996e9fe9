terraform:
  dir: infra

packages:
  hello:
    source: hello
    runtime: python3.13
    handler: app.handler
