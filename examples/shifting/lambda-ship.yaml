defaults:
  runtime: python3.12
  handler: app.handler

# Both aliases take each step together, and go back together.
packages:
  api:
    source: api
    traffic:
      alias: live
      smoke: events/ping.json
      steps: [10, 50]
      wait: 5m
  worker:
    source: worker
    traffic:
      alias: live
      wait: 5m
