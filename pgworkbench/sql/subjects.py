"""What a statement is about: somebody's data, or only the server itself."""

import re
from collections import Counter

from pgworkbench.sql.parser import Node
from pgworkbench.sql.statements import functions_called

_CATALOG_SCHEMAS = ("pg_catalog", "information_schema")
# The word after `pg_` in each catalog and system view. A table such as pg_search_documents is none.
_CATALOG_FAMILIES = """
    aggregate aios am amop amproc attrdef attribute auth authid available backend cast class
    collation config constraint conversion cursors database db default depend description enum event
    extension file foreign group hba ident index indexes inherits init language largeobject locks
    matviews namespace opclass operator opfamily parameter partitioned pltemplate policies policy
    prepared proc publication range replication rewrite roles rules seclabel seclabels sequence
    sequences settings shadow shdepend shdescription shmem shseclabel stat statio statistic stats
    subscription tables tablespace timezone transform trigger ts type user views wait
"""
_FAMILIES = frozenset(_CATALOG_FAMILIES.split())
_SERVER_FUNCTION = re.compile(
    r"pg_(?!sleep|advisory_|try_advisory_|notify|logical_emit)\w+|has_\w+_privilege|to_reg\w+"
    r"|inet_(server|client)_\w+|current_(setting|database|schemas?)|set_config|version"
    r"|format_type|(obj|col|shobj)_description"
)
# Beside those, these do no work of their own. Any other function may be the user's.
_HELPERS = {"split_part", "starts_with", "extract", "unnest", "concat", "count", "sum", "to_jsonb"}


def relations_of(tree: Node) -> list[tuple[str, str]]:
    """The schema, or "", and the name of each relation. The names of WITH queries are left out."""
    named, aliases, others = [], [], set()
    for node in tree.walk():
        if node.kind == "RangeVar":
            named.append((node["schemaname"] or "", node["relname"]))
        elif node.kind == "CommonTableExpr":
            others.add(("", node["ctename"]))
        elif node.kind == "LockingClause":
            aliases += [("", each["relname"]) for each in node.children("lockedRels")]
    # What FOR UPDATE OF names is an alias, or is named once more.
    return [each for each in Counter(named) - Counter(aliases) if each not in others]


def is_about_the_server(tree: Node) -> bool:
    """Whether it is a query of catalogs, statistics and settings alone, as tools send them."""
    if tree.kind == "PrepareStmt":
        tree = tree.child("query")
    if tree.kind != "SelectStmt":
        return False
    if relations := relations_of(tree):
        return all(_is_catalog(*relation) for relation in relations)
    functions = functions_called(tree) - _HELPERS
    return bool(functions) and all(map(_SERVER_FUNCTION.fullmatch, functions))


def is_about_nothing(tree: Node) -> bool:
    """Whether it is a query of no table and no function, as a ping's `SELECT 1` is."""
    return tree.kind == "SelectStmt" and not relations_of(tree) and not functions_called(tree)


def _is_catalog(schema: str, name: str) -> bool:
    prefix, family, *_ = (*name.split("_"), "")
    # An extension's view, such as pg_stat_statements, may be in any schema.
    by_name = prefix == "pg" and (family == "stat" or (not schema and family in _FAMILIES))
    return by_name or schema in _CATALOG_SCHEMAS
