"""Putting the files that an experiment's SQL reads into the SQL, so that it travels as one file."""

import re
from pathlib import Path
from typing import Any

from pgworkbench.domain.errors import InputError
from pgworkbench.sql.psql_copy import read_copy
from pgworkbench.sql.splitter import Token, around_rows, rewrite, terminated
from pgworkbench.system.folders import lies_in
from pgworkbench.system.text_files import read_sql

# The keys under which an experiment's plain data holds psql scripts.
_SCRIPTS = ("setup", "work", "before_step", "sql")
_INCLUDE = re.compile(r"\\(?:i|ir|include|include_relative)\s+'?([^']+?)'?\s*")
_DEEPEST = 30
_APART = "Send the experiment file together with its folder instead."


class FileInliner:
    """Replaces each \\copy from a file, and each \\ir, by what it reads. `names` lists them."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self.names: list[str] = []

    def in_values(self, value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return (
                value if key == "variables" else {k: self.in_values(v, k) for k, v in value.items()}
            )
        if isinstance(value, list):
            return [self.in_values(item) for item in value]
        return self._in_script(value, self._folder, 0) if key in _SCRIPTS else value

    def _in_script(self, script: str, beside: Path | None, depth: int) -> str:
        def inlined(token: Token) -> str | None:
            if token.kind != "meta":
                return None
            if found := _INCLUDE.fullmatch(token.text):
                path = self._find(found[1], beside, depth)
                return terminated(self._in_script(read_sql(path), path.parent, depth + 1))
            if not token.text.lower().startswith("\\copy"):
                return None
            copy = read_copy(token.text[len("\\copy") :].strip())
            if copy.file is None:
                return None
            rows = read_sql(self._find(copy.file, beside, depth)).removesuffix("\n")
            return f"{copy.statement};\n{rows}\n\\."

        return "".join(rewrite(sql, inlined) + rows for sql, rows in around_rows(script))

    def _find(self, name: str, beside: Path | None, depth: int) -> Path:
        paths = [base / name for base in (beside, self._folder) if base]
        found = [path for path in paths if lies_in(path, self._folder) and path.is_file()]
        if not found or depth > _DEEPEST:
            raise InputError(f"The SQL reads {name}, which cannot be put into the file.", _APART)
        if found[0].name not in self.names:
            self.names.append(found[0].name)
        return found[0]
