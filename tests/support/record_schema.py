"""The stored format as text. `python -m tests.support.record_schema` rewrites its snapshot."""

import pkgutil
from importlib import import_module
from pathlib import Path

from msgspec import NODEFAULT, Struct, inspect
from msgspec.json import encode

from pgworkbench.domain import records
from pgworkbench.experiments.catalog import EXPERIMENTS
from pgworkbench.library.schema import metadata
from pgworkbench.workbench.descriptions import describe

SNAPSHOT = Path(__file__).parents[1] / "record_schema.txt"


def stored_structs():
    found = pkgutil.iter_modules(records.__path__, f"{records.__name__}.")
    return [
        value
        for module in (import_module(each.name) for each in found)
        for name, value in vars(module).items()
        if isinstance(value, type)
        and issubclass(value, Struct)
        and value.__module__ == module.__name__
        and not name.startswith("_")
    ]


def schema():
    """A line for each stored field, SQLite column, and experiment's parameters and metrics."""
    lines = []
    for struct in sorted(stored_structs(), key=lambda struct: struct.__name__):
        info = inspect.type_info(struct)
        if info.tag:
            lines.append(f"{struct.__name__}.{info.tag_field} is {info.tag!r}")
        lines += (_field(struct.__name__, field) for field in info.fields)
    for table in metadata.sorted_tables:
        lines += (f"SQLite {table.name}.{column.name}: {column.type}" for column in table.columns)
    for each in map(describe, sorted(EXPERIMENTS, key=lambda experiment: experiment.id)):
        for kind in ("parameters", "metrics"):
            names = sorted(item["name"] for item in each[kind])
            lines.append(" ".join([f"{each['id']} {kind}:", *names]))
    return "\n".join(lines) + "\n"


def _field(owner, field):
    line = f"{owner}.{field.encode_name}: {_spelt(field.type)}"
    if field.required:
        return line
    default = field.default_factory() if field.default is NODEFAULT else field.default
    return f"{line} = {'…' if isinstance(default, Struct) else encode(default).decode()}"


def _spelt(kind):
    match kind:
        case inspect.StructType():
            return kind.cls.__name__
        case inspect.EnumType():
            return " | ".join(repr(member.value) for member in kind.cls)
        case inspect.LiteralType():
            return " | ".join(map(repr, kind.values))
        case inspect.UnionType():
            return " | ".join(map(_spelt, kind.types))
        case inspect.DictType():
            return f"{{{_spelt(kind.key_type)}: {_spelt(kind.value_type)}}}"
        case inspect.TupleType():
            return f"[{', '.join(map(_spelt, kind.item_types))}]"
        case inspect.CollectionType():
            return f"[{_spelt(kind.item_type)}, …]"
    return type(kind).__name__.removesuffix("Type").lower()


if __name__ == "__main__":
    SNAPSHOT.write_text(schema(), encoding="utf-8")
