# Stands in for Lambda's Python runtime: loads the handler, and passes it events from the Runtime API.

import sys

del sys.path[0]

import ast
import decimal
import http.client
import importlib
import importlib.machinery
import json
import logging
import os
import re
import site
import subprocess
import time
import traceback
import types

settings = json.loads(sys.argv.pop())
api = os.environ["AWS_LAMBDA_RUNTIME_API"]


def call(path, body=None):
    connection = http.client.HTTPConnection(api, timeout=None)
    connection.request("GET" if body is None else "POST", "/2018-06-01/runtime/" + path, body)
    response = connection.getresponse()
    return response.headers, response.read()


class Failure(Exception):
    """One of Lambda's own errors: its type, and its message."""


def fail(path, error):
    kind, message = error.args if isinstance(error, Failure) else (type(error).__name__, str(error))
    cause = error.__context__ if isinstance(error, Failure) and error.__context__ else error
    frames = [f for f in traceback.extract_tb(cause.__traceback__) if not is_machinery(f.filename)]
    trace = traceback.format_list(frames)
    if isinstance(error, NameError) and frames:
        note_annotations(frames[-1])
    print(f"[ERROR] {kind}: {message}\n{''.join(trace)}", end="", file=sys.stderr)
    call(path, json.dumps({"errorMessage": message, "errorType": kind, "stackTrace": trace}))
    os._exit(1)


def note_annotations(frame):
    """Notes the names that annotations use in the line that failed."""
    try:
        with open(frame.filename, "rb") as file:
            nodes = list(ast.walk(ast.parse(file.read())))
    except (OSError, SyntaxError):
        return
    annotations = [getattr(node, field, None) for node in nodes for field in ("annotation", "returns")]
    with open(settings["notes"], "a", encoding="utf-8") as notes:
        for node in (node for annotation in annotations if annotation for node in ast.walk(annotation)):
            if isinstance(node, ast.Name) and node.lineno == frame.lineno:
                print("annotation", node.id, file=notes)


def is_machinery(filename):
    return filename in (__file__, importlib.__file__) or filename.startswith("<frozen importlib")


class SdkFinder:
    """Of this machine's packages, finds only those that the runtime has too."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        if name in settings["sdk"]:
            return importlib.machinery.PathFinder.find_spec(name, settings["sdkFolders"])


class LambdaPathFinder:
    """Follows the entries of sys.path that name Lambda's folders, as `sys.path.append("/opt")` does."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        folders = [settings["root"] + entry for entry in map(str, sys.path) if re.match(r"/(opt|var/task)(/|$)", entry)]
        return importlib.machinery.PathFinder.find_spec(name, folders) if path is None else None


def watch():
    """Notes what the code reaches for and cannot have here."""
    notes = open(settings["notes"], "a", buffering=1, encoding="utf-8", errors="replace")
    get_variable = type(os.environ).__getitem__

    def get_noting(environ, name):
        try:
            return get_variable(environ, name)
        except KeyError:
            print("variable", name, file=notes)
            raise

    type(os.environ).__getitem__ = get_noting

    # A child in a session of its own would outlive the run.
    start = subprocess.Popen.__init__
    subprocess.Popen.__init__ = lambda *args, start_new_session=False, **options: start(*args, **options)

    def refuse_network(event, args):
        if event in ("socket.getaddrinfo", "socket.gethostbyname"):
            host = args[0]
        elif event in ("socket.connect", "socket.sendto") and isinstance(args[1], tuple):
            host = args[1][0]
        else:
            return
        host = host.decode() if isinstance(host, bytes) else host
        if isinstance(host, str) and not re.fullmatch(r"localhost|127(\.\d+){3}|::1|", host):
            print("host", host, file=notes)
            raise OSError(f"lambda-ship test has no network, so {host} cannot be reached")

    if settings.get("offline"):
        sys.addaudithook(refuse_network)


def load_handler(name):
    module_name, dot, member = name.rpartition(".")
    if not dot:
        raise Failure("Runtime.MalformedHandlerName", f"Bad handler '{name}'")
    module_name = module_name.replace("/", ".")
    try:
        module = importlib.import_module(module_name)
    except ImportError as error:
        raise Failure("Runtime.ImportModuleError", f"Unable to import module '{module_name}': {error}")
    except SyntaxError as error:
        raise Failure("Runtime.UserCodeSyntaxError", f"Syntax error in module '{module_name}': {error}")
    if not hasattr(module, member):
        raise Failure("Runtime.HandlerNotFound", f"Handler '{member}' missing on module '{module_name}'")
    if not callable(getattr(module, member)):
        raise Failure("Runtime.HandlerNotFound", f"Handler '{member}' of module '{module_name}' is not a function")
    handler = getattr(module, member)
    if isinstance(handler, types.FunctionType):
        require_usable(handler, member)
    return handler


def require_usable(function, name):
    """Lambda finds these out only when it calls the function."""
    code, takes_any, is_async = function.__code__, 0x04, 0x80
    if code.co_flags & is_async:
        raise Failure("Runtime.HandlerUnusable", f"Handler '{name}' is async, and Lambda does not await it")
    required = code.co_argcount - len(function.__defaults__ or ())
    if required > 2 or (code.co_argcount < 2 and not code.co_flags & takes_any):
        raise Failure("Runtime.HandlerUnusable", f"Handler '{name}' cannot be called with an event and a context")


class CognitoIdentity:
    cognito_identity_id = None
    cognito_identity_pool_id = None


class LambdaContext:
    def __init__(self, headers):
        self.aws_request_id = headers["Lambda-Runtime-Aws-Request-Id"]
        self.invoked_function_arn = headers["Lambda-Runtime-Invoked-Function-Arn"]
        self.function_name = os.environ.get("AWS_LAMBDA_FUNCTION_NAME")
        self.function_version = os.environ.get("AWS_LAMBDA_FUNCTION_VERSION")
        self.memory_limit_in_mb = os.environ.get("AWS_LAMBDA_FUNCTION_MEMORY_SIZE")
        self.log_group_name = os.environ.get("AWS_LAMBDA_LOG_GROUP_NAME")
        self.log_stream_name = os.environ.get("AWS_LAMBDA_LOG_STREAM_NAME")
        self.identity = CognitoIdentity()
        self.client_context = None
        self.tenant_id = None
        self._deadline_ms = int(headers["Lambda-Runtime-Deadline-Ms"])

    def get_remaining_time_in_millis(self):
        return max(0, self._deadline_ms - int(time.time() * 1000))

    def log(self, message):
        sys.stdout.write(str(message))


def marshal(result):
    def convert(value):
        if isinstance(value, decimal.Decimal):
            return float(value)
        if isinstance(value, bytes):
            return value.decode()
        raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")

    try:
        return result if isinstance(result, bytes) else json.dumps(result, default=convert, ensure_ascii=False).encode()
    except Exception as error:
        raise Failure("Runtime.MarshalError", f"Unable to marshal response: {error}")


def main():
    sys.path[:0] = [settings["task"], *settings["layerFolders"]]
    sys.meta_path += [LambdaPathFinder, SdkFinder]
    site.setquit()
    logging.basicConfig(stream=sys.stdout, format="[%(levelname)s] %(message)s")
    watch()
    try:
        # As Lambda does, so that .pth files work.
        for folder in [settings["task"], *settings["layerFolders"]]:
            site.addsitedir(folder)
        handler = load_handler(os.environ["_HANDLER"])
    except Exception as error:
        fail("init/error", error)
    headers, event = call("invocation/next")
    context = LambdaContext(headers)
    os.environ["_X_AMZN_TRACE_ID"] = headers["Lambda-Runtime-Trace-Id"]
    try:
        body = marshal(handler(json.loads(event), context))
    except Exception as error:
        fail(f"invocation/{context.aws_request_id}/error", error)
    call(f"invocation/{context.aws_request_id}/response", body)


if __name__ == "__main__":
    main()
