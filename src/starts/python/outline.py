# Describes Python source without running it. Reads a line of "<the runtime's minor version> <source as hex>", and
# answers with a line of JSON: an `Outline`, as outline.ts has it. An empty line asks for this Python's minor version.

# Importing ast and json would take three times as long as starting Python does.
import _ast as ast
import sys
from _json import encode_basestring_ascii as json_string

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
# Code that uses one of these may make names or modules that its text does not show.
MAKES_NAMES = (b"globals(", b"locals(", b"vars(", b"exec(", b"sys.modules", b"global_enum", b"__path__", b"meta_path")
CHANGES_PATH = (b"sys.path", b"addsitedir", b"from sys import path")


def children_of(node):
    for field in node._fields:
        value = getattr(node, field, None)
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST):
                yield child


def globals_in(node):
    yield from node.names if isinstance(node, ast.Global) else []
    for child in children_of(node):
        yield from globals_in(child)


def always_run(statements):
    """The statements that run whenever `statements` do, and whose failure is not caught."""
    for node in statements:
        yield node
        if isinstance(node, ast.ClassDef):
            yield from always_run(node.body)
        elif isinstance(node, ast.Try) and all(isinstance(each.body[-1], ast.Raise) for each in node.handlers):
            yield from always_run(node.body)


def imports_in(statements, function=None):
    for node in always_run(statements):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield dict(module=alias.name, level=0, names=[], line=node.lineno, function=function)
        elif isinstance(node, ast.ImportFrom):
            names = [alias.name for alias in node.names]
            yield dict(module=node.module or "", level=node.level, names=names, line=node.lineno, function=function)
        elif isinstance(node, FUNCTIONS) and function is None:
            yield from imports_in(node.body, node.name)


def names_in(node):
    """What may be bound at the top of the module. "*" stands for a star import."""
    for child in children_of(node):
        if isinstance(child, ast.alias):
            yield child.asname or child.name.partition(".")[0]
        elif isinstance(child, ast.Name) and isinstance(child.ctx, ast.Store):
            yield child.id
        elif isinstance(getattr(child, "name", None), str):
            yield child.name
        if not isinstance(child, (*FUNCTIONS, ast.ClassDef)):
            yield from names_in(child)


def unusable_in(tree, names):
    """The functions that Lambda could not call as a handler. A decorator, or a later binding, may change that."""
    for node in tree.body:
        if not isinstance(node, FUNCTIONS) or node.decorator_list or names.count(node.name) > 1:
            continue
        count = len(node.args.posonlyargs + node.args.args)
        if isinstance(node, ast.AsyncFunctionDef):
            yield dict(name=node.name, fault="async")
        elif count - len(node.args.defaults) > 2 or (count < 2 and not node.args.vararg):
            yield dict(name=node.name, fault="parameters")


def refuse_nested_quotes(source):
    """`feature_version` lets the f-strings of Python 3.12 through."""
    import io
    import tokenize

    quotes = []
    for token in tokenize.tokenize(io.BytesIO(source).readline):
        is_string = token.type in (tokenize.STRING, tokenize.FSTRING_START)
        if is_string and quotes and ("\\" in token.string or any(quote in token.string for quote in quotes)):
            message = "before Python 3.12, an f-string's expression cannot hold its quote or a backslash"
            raise SyntaxError(message, ("", token.start[0], 0, ""))
        if token.type == tokenize.FSTRING_START:
            quotes.append(token.string.lstrip("fFrR"))
        elif token.type == tokenize.FSTRING_END:
            quotes.pop()


def outline(minor, source):
    own = sys.version_info[1]
    try:
        if minor < own:
            from ast import parse

            parse(source, feature_version=(3, minor))
        tree = compile(source, "", "exec", ast.PyCF_ONLY_AST)
        compile(tree, "", "exec", dont_inherit=True)
        if minor < 12 <= own:
            refuse_nested_quotes(source)
    except (SyntaxError, ValueError) as error:
        return dict(error=dict(line=getattr(error, "lineno", None) or 1, message=getattr(error, "msg", str(error))))
    names = list(names_in(tree))
    if b"global " in source:
        names += globals_in(tree)
    return dict(
        imports=list(imports_in(tree.body)),
        names=sorted(set(names)),
        unusable=list(unusable_in(tree, names)),
        isDynamic="__getattr__" in names or any(text in source for text in MAKES_NAMES),
        changesPath=any(text in source for text in CHANGES_PATH),
    )


def to_json(value):
    if isinstance(value, dict):
        return "{%s}" % ",".join(f'"{key}":{to_json(item)}' for key, item in value.items() if item is not None)
    if isinstance(value, list):
        return "[%s]" % ",".join(map(to_json, value))
    return json_string(value) if isinstance(value, str) else str(value).lower()


for line in sys.stdin:
    minor, _, source = line.strip().partition(" ")
    try:
        print(to_json(outline(int(minor), bytes.fromhex(source)) if minor else sys.version_info[1]), flush=True)
    except (RecursionError, MemoryError):
        print(to_json(dict(imports=[], names=[], unusable=[], isDynamic=True, changesPath=False)), flush=True)
