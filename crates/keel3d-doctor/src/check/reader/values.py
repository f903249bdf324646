"""Works out the strings and lists of a build script from its syntax tree, as they would be on Linux with CUDA.

It knows a few pure operations, and all else is UNKNOWN. It never looks at the disk: a search for files gives its
pattern, as if that were the one file found.
"""

from __future__ import annotations

import ast
import contextlib
import posixpath
import re
from pathlib import PurePosixPath
from typing import Any, Callable, Dict

# Stands for the checkout in a path.
ROOT = "/@"
MOST_STEPS = 100_000
LONGEST = 4096
UNKNOWN: Any = object()
Scope = Dict[str, Any]


class Name:
    """Something that was imported or is built in, by its full dotted name."""

    def __init__(self, dotted: str) -> None:
        self.dotted = dotted


class OutOfStepsError(Exception):
    pass


CONSTANTS = {"os.name": "posix", "sys.platform": "linux", "os.sep": "/", "os.path.sep": "/"}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{f"os.path.{name}": getattr(posixpath, name) for name in ("join", "dirname", "basename", "split", "splitext")},
    **dict.fromkeys(["os.path.abspath", "os.path.realpath", "os.path.normpath"], posixpath.normpath),
    **dict.fromkeys(["os.path.relpath", "os.fspath", "str"], lambda path, *_: posixpath.join(path)),
    **dict.fromkeys(["glob.glob", "glob.iglob"], lambda pattern, **_: [posixpath.join(pattern)]),
    **dict.fromkeys(["list", "tuple", "sorted", "set"], lambda items=(): list(items)),
    **dict.fromkeys(["os.getenv", "os.environ.get"], lambda name, default=UNKNOWN: default),
    "os.listdir": lambda folder: ["*"],
    "os.walk": lambda folder: [[posixpath.join(folder, "**"), [], ["*"]]],
    "os.getcwd": lambda: ".",
    "pathlib.Path": PurePosixPath,
    "platform.system": lambda: "Linux",
    "torch.cuda.is_available": lambda: True,
    "dict": dict,
    "zip": lambda *lists: [list(row) for row in zip(*lists)],
}
PATH_METHODS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(["resolve", "absolute"], lambda path: path),
    "joinpath": PurePosixPath.joinpath,
    "relative_to": lambda path, other: path,
    "as_posix": str,
    "glob": lambda path, pattern: [path / pattern],
    "rglob": lambda path, pattern: [path / "**" / pattern],
}
METHODS = {
    str: {"format", "join", "split", "rsplit", "replace", "strip", "lower", "upper", "startswith", "endswith"},
    list: {"append", "extend", "insert", "copy"},
    dict: {"get", "items", "keys", "values", "update", "setdefault", "copy"},
}
# A width in a format could ask for any amount of memory.
WIDTH = re.compile(r"%[^a-z]*[\d*]|\{[^}]*[:.\[]")


def is_text(value: Any) -> bool:
    return isinstance(value, (str, PurePosixPath))


def is_plain(value: Any) -> bool:
    return is_text(value) or isinstance(value, int)


def bounded(value: Any) -> Any:
    size = len(str(value)) if is_text(value) else len(value) if isinstance(value, (list, dict)) else 0
    return UNKNOWN if size > LONGEST else value


class Evaluator:
    """`on_call` sees each call of what was imported or is unknown, by its dotted name."""

    def __init__(self, path: str, on_call: Callable[[str, list[Any], Scope], None]) -> None:
        self.globals: Scope = {"__file__": f"{ROOT}/{path}", "__name__": "__main__"}
        self.on_call = on_call
        self.called: set[ast.AST] = set()
        self.stack: list[ast.AST] = []
        self.steps = 0

    def step(self) -> None:
        self.steps += 1
        if self.steps > MOST_STEPS:
            raise OutOfStepsError

    def value(self, node: Any, scope: Scope) -> Any:
        self.step()
        method = getattr(self, f"of_{type(node).__name__.lower()}", None)
        with contextlib.suppress(TypeError, ValueError, LookupError, AttributeError, ArithmeticError):
            return bounded(method(node, scope)) if method else UNKNOWN
        return UNKNOWN

    def of_constant(self, node: Any, scope: Scope) -> Any:
        return node.value

    def of_index(self, node: Any, scope: Scope) -> Any:
        return self.value(node.value, scope)

    def of_name(self, node: Any, scope: Scope) -> Any:
        return scope.get(node.id, self.globals.get(node.id, Name(node.id)))

    def of_attribute(self, node: Any, scope: Scope) -> Any:
        owner = self.value(node.value, scope)
        if isinstance(owner, Name):
            dotted = f"{owner.dotted}.{node.attr}"
            return CONSTANTS.get(dotted, Name(dotted))
        is_known = isinstance(owner, PurePosixPath) and node.attr in ("parent", "parents", "name", "stem")
        return getattr(owner, node.attr) if is_known else UNKNOWN

    def items(self, nodes: list[Any], scope: Scope) -> list[Any]:
        found = []
        for node in nodes:
            inner = self.value(node.value, scope) if isinstance(node, ast.Starred) else [self.value(node, scope)]
            found += inner if isinstance(inner, list) else [UNKNOWN]
        return found

    def of_list(self, node: Any, scope: Scope) -> Any:
        return self.items(node.elts, scope)

    of_tuple = of_set = of_list

    def of_dict(self, node: Any, scope: Scope) -> Any:
        return {self.value(key, scope): self.value(value, scope) for key, value in zip(node.keys, node.values)}

    def of_subscript(self, node: Any, scope: Scope) -> Any:
        return self.value(node.value, scope)[self.value(node.slice, scope)]

    def of_joinedstr(self, node: Any, scope: Scope) -> Any:
        parts = [
            self.value(part.value if isinstance(part, ast.FormattedValue) else part, scope) for part in node.values
        ]
        return "".join(map(str, parts)) if all(map(is_plain, parts)) else UNKNOWN

    def of_binop(self, node: Any, scope: Scope) -> Any:
        return self.combine(node.op, self.value(node.left, scope), self.value(node.right, scope))

    def combine(self, operator: ast.AST, left: Any, right: Any) -> Any:
        if isinstance(operator, ast.Add) and list in (type(left), type(right)):
            return [item for side in (left, right) for item in (side if isinstance(side, list) else [UNKNOWN])]
        if isinstance(operator, ast.Add) and isinstance(left, str) and isinstance(right, str):
            return left + right
        if isinstance(operator, ast.Div) and is_text(left) and is_text(right):
            return PurePosixPath(left, right)
        parts = tuple(right) if isinstance(right, list) else (right,)
        if isinstance(operator, ast.Mod) and isinstance(left, str) and all(map(is_plain, parts)):
            with contextlib.suppress(TypeError, ValueError, OverflowError):
                return UNKNOWN if WIDTH.search(left) else left % parts
        return UNKNOWN

    def truth(self, node: Any, scope: Scope) -> bool | None:
        value = self.value(node, scope)
        return bool(value) if value is None or is_plain(value) else None

    def of_compare(self, node: Any, scope: Scope) -> Any:
        left, right = self.value(node.left, scope), self.value(node.comparators[0], scope)
        if not isinstance(node.ops[0], (ast.Eq, ast.NotEq)) or not is_plain(left) or not is_plain(right):
            return UNKNOWN
        return UNKNOWN if "*" in str(left) else (left == right) == isinstance(node.ops[0], ast.Eq)

    def of_unaryop(self, node: Any, scope: Scope) -> Any:
        if isinstance(node.op, ast.USub):
            return -self.value(node.operand, scope)
        truth = self.truth(node.operand, scope)
        return UNKNOWN if truth is None or not isinstance(node.op, ast.Not) else not truth

    def of_boolop(self, node: Any, scope: Scope) -> Any:
        truths = [self.truth(value, scope) for value in node.values]
        decisive = isinstance(node.op, ast.Or)
        return decisive if decisive in truths else UNKNOWN if None in truths else not decisive

    def of_ifexp(self, node: Any, scope: Scope) -> Any:
        return self.value(node.orelse if self.truth(node.test, scope) is False else node.body, scope)

    def of_listcomp(self, node: Any, scope: Scope) -> Any:
        scopes = [scope]
        for loop in node.generators:
            rows = [(dict(outer), item) for outer in scopes for item in self.iterate(loop.iter, outer)]
            for inner, item in rows:
                self.assign(loop.target, item, inner)
            scopes = [inner for inner, _ in rows if False not in [self.truth(test, inner) for test in loop.ifs]]
        return [self.value(node.elt, inner) for inner in scopes]

    of_generatorexp = of_listcomp

    def iterate(self, node: Any, scope: Scope) -> list[Any]:
        items = self.value(node, scope)
        return list(items) if isinstance(items, (list, dict)) else [UNKNOWN]

    def of_call(self, node: Any, scope: Scope) -> Any:
        arguments = self.items(node.args, scope)
        options: Scope = {}
        for keyword in node.keywords:
            value = self.value(keyword.value, scope)
            options.update({keyword.arg: value} if keyword.arg else value if isinstance(value, dict) else {})
        if isinstance(node.func, ast.Attribute):
            owner = self.value(node.func.value, scope)
            if not isinstance(owner, Name):
                return self.call_method(owner, node.func.attr, arguments, options)
            function = Name(f"{owner.dotted}.{node.func.attr}")
        else:
            function = self.value(node.func, scope)
        if isinstance(function, ast.FunctionDef):
            return self.call(function, arguments, options)
        name = function.dotted if isinstance(function, Name) else ""
        if name in FUNCTIONS:
            return FUNCTIONS[name](*arguments, **options)
        # A script may put off making its extensions until Cython or NumPy is installed.
        for callback in [*arguments, *options.values()]:
            if isinstance(callback, ast.FunctionDef) and not callback.args.args:
                self.call(callback, [], {})
        self.on_call(name, arguments, options)
        return UNKNOWN

    def call_method(self, owner: Any, name: str, arguments: list[Any], options: Scope) -> Any:
        if isinstance(owner, PurePosixPath):
            return PATH_METHODS[name](owner, *arguments)
        if name not in METHODS[type(owner)] or bounded(owner) is UNKNOWN:
            return UNKNOWN
        if name == "format" and (WIDTH.search(owner) or not all(map(is_plain, [*arguments, *options.values()]))):
            return UNKNOWN
        if name.endswith("with") and "*" in owner:
            return UNKNOWN
        if name == "extend" and not isinstance(arguments[0], list):
            arguments = [[UNKNOWN]]
        result = getattr(owner, name)(*arguments, **options)
        if name == "items":
            return [list(item) for item in result]
        return list(result) if name in ("keys", "values") else result

    def call(self, function: Any, arguments: list[Any], options: Scope) -> Any:
        if function in self.stack:
            return UNKNOWN
        self.called.add(function)
        names = [argument.arg for argument in function.args.args]
        scope = dict.fromkeys(names, UNKNOWN)
        scope.update(zip(reversed(names), self.items(function.args.defaults[::-1], {})))
        scope.update({**dict(zip(names, arguments)), **options})
        if function.args.kwarg:
            scope[function.args.kwarg.arg] = {key: value for key, value in options.items() if key not in names}
        self.stack.append(function)
        try:
            self.run(function.body, scope)
        finally:
            self.stack.pop()
        return scope.get("return", UNKNOWN)

    def assign(self, target: Any, value: Any, scope: Scope) -> None:
        self.step()
        if isinstance(target, ast.Name):
            scope[target.id] = bounded(value)
        elif isinstance(target, (ast.Tuple, ast.List)):
            values = value if isinstance(value, list) else [UNKNOWN] * len(target.elts)
            for inner, item in zip(target.elts, values):
                self.assign(inner, item, scope)
        elif isinstance(target, ast.Subscript):
            owner, key = self.value(target.value, scope), self.value(target.slice, scope)
            if isinstance(owner, dict) and is_plain(key):
                owner[key] = value

    def run(self, body: list[Any], scope: Scope) -> None:
        for node in body:
            if isinstance(node, ast.Import):
                scope.update({alias.asname: Name(alias.name) for alias in node.names if alias.asname})
            elif isinstance(node, ast.ImportFrom):
                scope.update({alias.asname or alias.name: Name(f"{node.module}.{alias.name}") for alias in node.names})
            elif isinstance(node, ast.FunctionDef):
                scope[node.name] = node
            elif isinstance(node, (ast.Assign, ast.AnnAssign)):
                value = self.value(node.value, scope)
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    self.assign(target, value, scope)
            elif isinstance(node, ast.AugAssign):
                value = self.combine(node.op, self.value(node.target, scope), self.value(node.value, scope))
                self.assign(node.target, value, scope)
            elif isinstance(node, (ast.Expr, ast.Return)):
                value = self.value(node.value, scope)
                if isinstance(node, ast.Return) and value is not UNKNOWN:
                    scope["return"] = value
            elif isinstance(node, ast.If):
                # Where the test is unknown both sides count, and the first has the last word.
                truth = self.truth(node.test, scope)
                self.run(node.orelse * (truth is not True) + node.body * (truth is not False), scope)
            elif isinstance(node, ast.For):
                for item in self.iterate(node.iter, scope):
                    self.assign(node.target, item, scope)
                    self.run(node.body, scope)
            elif isinstance(node, ast.Try):
                handlers = [statement for handler in node.handlers for statement in handler.body]
                self.run(handlers + node.body + node.orelse + node.finalbody, scope)
            elif isinstance(node, ast.With):
                self.run(node.body, scope)
