def handler(event, context):
    return {"worker": "ok"}
