"""A type's name has one meaning in the whole app."""

import ast
import re
from collections import defaultdict
from pathlib import Path

import pgworkbench


def type_names(path):
    """Its public classes, and its aliases: the names in CamelCase that it assigns to."""
    for node in ast.parse(path.read_text(encoding="utf-8")).body:
        if isinstance(node, ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            yield node.targets[0].id


def test_no_public_type_name_is_defined_twice():
    root, modules = Path(pgworkbench.__file__).parent, defaultdict(list)
    for path in root.rglob("*.py"):
        for name in type_names(path):
            if re.match(r"[A-Z][a-z]", name):
                modules[name].append(str(path.relative_to(root)))
    assert modules["Experiment"] == [str(Path("domain/experiment/declaration.py"))]
    assert {name: paths for name, paths in modules.items() if len(paths) > 1} == {}
