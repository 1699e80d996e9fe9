def handler(event, context):
    return "signed"
