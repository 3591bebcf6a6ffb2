"""Joins ridgefuse's NumPy-only modules into one source text, so that prediction is written only once."""

import ast
import inspect
from collections import Counter
from collections.abc import Iterable
from importlib import import_module


def _own_import(node: ast.AST) -> str | None:
    """The ridgefuse module that the statement imports from, if it is such an import."""
    module = node.module if isinstance(node, ast.ImportFrom) else None
    return module if module and module.partition(".")[0] == "ridgefuse" else None


class _StandAlone(ast.NodeTransformer):
    """Removes what only type checkers read, and the methods that would call back into ridgefuse."""

    def visit_If(self, node: ast.If) -> ast.AST | None:
        return None if ast.unparse(node.test) == "TYPE_CHECKING" else self.generic_visit(node)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST | None:
        if any(_own_import(inner) for inner in ast.walk(node)):
            return None
        node.returns = None
        return self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        node.annotation = None
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        # A dataclass looks quoted annotations up in sys.modules, where a file loaded by path is not.
        node.annotation = ast.Name("object")
        return node


def _in_import_order(modules: Iterable[str], parsed: dict[str, ast.Module]) -> dict[str, ast.Module]:
    """Adds `modules` to `parsed`, each after those that it imports."""
    for name in modules:
        if name not in parsed:
            tree = _StandAlone().visit(ast.parse(inspect.getsource(import_module(name))))
            _in_import_order(filter(None, map(_own_import, tree.body)), parsed)
            parsed[name] = tree
    return parsed


def _defined_names(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return [statement.name]
    targets = getattr(statement, "targets", None) or [getattr(statement, "target", statement)]
    return [node.id for target in targets for node in ast.walk(target) if isinstance(node, ast.Name)]


def bundle(modules: Iterable[str]) -> str:
    """The source of `modules`, and of the ridgefuse modules that they import, in one namespace."""
    imports, definitions = set(), []
    for tree in _in_import_order(modules, {}).values():
        for statement in tree.body:
            if not isinstance(statement, ast.Import | ast.ImportFrom | ast.Expr):
                definitions.append(statement)
            elif not isinstance(statement, ast.Expr) and not _own_import(statement):
                imports.add(ast.unparse(statement))
    counts = Counter(name for statement in definitions for name in _defined_names(statement))
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise RuntimeError(f"Prediction modules must not share top-level names, but do: {repeated}")
    return "\n\n\n".join(["\n".join(sorted(imports)), *map(ast.unparse, definitions)])
