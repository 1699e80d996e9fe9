def handler(event, context):
    return {"handled": len(event.get("Records", []))}
