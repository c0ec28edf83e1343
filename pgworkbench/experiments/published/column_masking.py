"""How do I hide a column from an application?"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any

from pgworkbench.analysis.report.charting import bar_chart, interval_chart, tile_chart
from pgworkbench.analysis.report.wording import change, listing
from pgworkbench.analysis.statistics.comparisons import deciding
from pgworkbench.analysis.statistics.estimates import note
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment import controls, needs
from pgworkbench.domain.experiment.about import About, Publication, Topic
from pgworkbench.domain.experiment.data_steps import (
    SCRATCH_ROLE,
    DataStep,
    Inspect,
    ScratchRole,
    Vacuum,
)
from pgworkbench.domain.experiment.declaration import (
    Cost,
    DataSetup,
    DeclaredStep,
    Experiment,
    Readings,
)
from pgworkbench.domain.experiment.kinds import Choice, Text
from pgworkbench.domain.experiment.params import CaseSpec, Factor, Param, Values
from pgworkbench.domain.experiment.trial import Session, Trial
from pgworkbench.domain.records.charts import Tile, Tone
from pgworkbench.domain.records.metrics import TPS
from pgworkbench.domain.records.outcome import Advice, Outcome
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.sql import Sql, Verbatim, literal, name, render
from pgworkbench.domain.workload.load import Load

METHODS = ("none", "column-privileges", "rename", "view", "view-with-rules", "view-with-triggers")
METHOD = Factor(
    "method",
    "Method",
    Choice(METHODS, {"none": "no masking, as the baseline for TPS"}),
    default=METHODS,
)
TABLE = Param(
    "table",
    "Table to write the DDL for",
    Text("shop.customer"),
    default="",
    help="A table on the chosen server. Only its definition is read.",
)
COLUMN = Param(
    "column", "Column to hide", Text("card"), default="", applies=lambda values: bool(values[TABLE])
)

MASK, SECRET = "****", "4111-1111"
CREATE = Sql("""
    CREATE UNLOGGED TABLE customer (id int PRIMARY KEY, name text, card text);
    INSERT INTO customer SELECT n, 'name ' || n, {secret} FROM generate_series(1, 10000) AS n
""").given(secret=SECRET)
APPLICATION = Sql('"application"')
GRANT = "GRANT SELECT, INSERT, UPDATE, DELETE ON {table} TO {role}"
VIEW = (
    """ALTER TABLE {table} RENAME TO {data_name};
CREATE VIEW {table} AS SELECT {masked} FROM {data};
"""
    + GRANT
)
# The obvious rules. The one for UPDATE writes NEW's mask over the hidden value.
RULES = """;
CREATE RULE on_insert AS ON INSERT TO {table} DO INSTEAD INSERT INTO {data}
    VALUES (NEW.*) RETURNING *;
CREATE RULE on_update AS ON UPDATE TO {table} DO INSTEAD
    UPDATE {data} SET ({columns}) = ROW({new}) WHERE ({keys}) = ({old_keys}) RETURNING *;
CREATE RULE on_delete AS ON DELETE TO {table} DO INSTEAD
    DELETE FROM {data} WHERE ({keys}) = ({old_keys}) RETURNING *"""
TRIGGERS = """;{defaults}
CREATE FUNCTION {function}() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $pgwb$
BEGIN
    IF TG_OP = 'DELETE' THEN
        DELETE FROM {data} WHERE ({keys}) = ({old_keys});
        RETURN OLD;
    ELSIF TG_OP = 'INSERT' THEN
        INSERT INTO {data} ({columns}) OVERRIDING SYSTEM VALUE VALUES ({new});
    ELSE
        -- A row that comes back with the mask in it keeps its hidden value.
        UPDATE {data} SET ({columns}) = ROW({kept}) WHERE ({keys}) = ({old_keys});
    END IF;
    NEW.{hidden} := {mask};
    RETURN NEW;
END $pgwb$;
CREATE TRIGGER write_through INSTEAD OF INSERT OR UPDATE OR DELETE ON {table}
FOR EACH ROW EXECUTE FUNCTION {function}()"""
DDL = {
    "none": GRANT,
    "column-privileges": "GRANT SELECT (id, name), INSERT, UPDATE, DELETE ON {table} TO {role}",
    "rename": (
        "ALTER TABLE {table} RENAME card TO hidden; ALTER TABLE {table} ADD card text DEFAULT "
        "{mask};\n"
    )
    + GRANT,
    "view": VIEW,
    "view-with-rules": VIEW + RULES,
    "view-with-triggers": VIEW + TRIGGERS,
}
# Each works on the row with its own id. What that row's hidden value must then be comes second.
PROBES = {
    "SELECT *": (1, "SELECT * FROM customer WHERE id = 1", SECRET),
    "SELECT card": (2, "SELECT card FROM customer WHERE id = 2", SECRET),
    "INSERT": (0, f"INSERT INTO customer (id, name, card) VALUES (0, 'new', '{SECRET}')", SECRET),
    "UPDATE": (3, "UPDATE customer SET name = 'changed' WHERE id = 3", SECRET),
    "DELETE": (4, "DELETE FROM customer WHERE id = 4", None),
    "RETURNING": (5, "DELETE FROM customer WHERE id = 5 RETURNING *", None),
}
WORK = Script(
    "read and update",
    "\\set id random(10, 10000)\nSELECT id, name FROM customer WHERE id = :id;\n"
    "UPDATE customer SET name = 'again' WHERE id = :id",
)
SHAPE = Sql("""
    SELECT quote_ident(nspname), relname::text, quote_ident(attname), format_type(atttypid,
        atttypmod),
           EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary
               AND attnum = ANY (indkey)),
           (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef
               WHERE (adrelid, adnum) = (c.oid, attnum))
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        JOIN pg_attribute ON attrelid = c.oid
    WHERE {table} IN (relname, nspname || '.' || relname) AND nspname !~ '^pgwb_'
        AND relkind IN ('r', 'p')
      AND attnum > 0 AND NOT attisdropped
    ORDER BY nspname <> 'public', nspname, attnum
""")
HARMLESS = {"works", "masked"}
TONES = {"works": Tone.GOOD, "masked": Tone.GOOD, "refused": Tone.WARN}
# Its name as SQL spells it, its type, whether it is in the key, and its default.
_CatalogColumn = tuple[str, str, bool, str | None]
CUSTOMER: list[_CatalogColumn] = [
    ("id", "int", True, None),
    ("name", "text", False, None),
    ("card", "text", False, None),
]


def ddl(
    method: str,
    role: Sql,
    table: str = "customer",
    prefix: str = "",
    columns: Sequence[_CatalogColumn] = CUSTOMER,
    hidden: str = "card",
) -> Sql:
    names, keys = [c[0] for c in columns], [c[0] for c in columns if c[2]]
    kind = next(c[1] for c in columns if c[0] == hidden)
    # A mask of another type could be a real value.
    mask = f"CAST({literal(MASK) if kind == 'text' else 'NULL'} AS {kind})"
    keep = (
        f"CASE WHEN NEW.{hidden}::text IS NOT DISTINCT FROM {mask}::text THEN {hidden} ELSE "
        f"NEW.{hidden} END"
    )
    view = prefix + name(table).text
    parts = {
        "table": view,
        "data": prefix + name(f"{table}_data").text,
        "data_name": name(f"{table}_data").text,
        "function": prefix + name(f"{table}_write").text,
        "hidden": hidden,
        "mask": mask,
        "columns": ", ".join(names),
        "masked": ", ".join(f"{mask} AS {n}" if n == hidden else n for n in names),
        "new": ", ".join(f"NEW.{n}" for n in names),
        "kept": ", ".join(keep if n == hidden else f"NEW.{n}" for n in names),
        "keys": ", ".join(keys),
        "old_keys": ", ".join(f"OLD.{key}" for key in keys),
        "defaults": "".join(
            f"\nALTER VIEW {view} ALTER {c[0]} SET DEFAULT {c[3]};" for c in columns if c[3]
        ),
    }
    return Sql(DDL[method]).given(role=role, **{key: Verbatim(text) for key, text in parts.items()})


def users_ddl(values: Values, rows: list[tuple[Any, ...]]) -> str:
    """The DDL of a view with triggers, for the user's table or else for the example.

    It is the one method that keeps the hidden value.
    """
    if not values[TABLE]:
        return render(ddl("view-with-triggers", APPLICATION), {})
    columns = [row[2:] for row in rows if row[0] == rows[0][0]]
    hidden = next(
        (c[0] for c in columns if c[0].strip('"') == values[COLUMN].strip('"') and not c[2]), None
    )
    if not hidden or not any(in_key for _, _, in_key, _ in columns):
        raise InputError(
            f"This server has no table {values[TABLE]} with a primary key and another column "
            f'"{values[COLUMN]}".',
            "Check both names, or leave the table out to get the DDL of the example.",
        )
    return render(
        ddl("view-with-triggers", APPLICATION, rows[0][1], f"{rows[0][0]}.", columns, hidden), {}
    )


def read_shape(judge: Callable[[list[tuple[Any, ...]]], object]) -> Inspect:
    return Inspect(SHAPE, judge, own_database=True)


def data(case: CaseSpec) -> list[DataStep]:
    check_table = read_shape(partial(users_ddl, case.values))
    masking = ddl(case[METHOD], Sql("{scratch_role}"))
    return [check_table, CREATE, Vacuum(), ScratchRole(), masking]


def try_probe(trial: Trial, application: Session, row: int, sql: str, expected: str | None) -> str:
    tried = application.attempt(sql)
    table = "customer_data" if trial[METHOD].startswith("view") else "customer"
    column = "hidden" if trial[METHOD] == "rename" else "card"
    stored = trial.db.value(f"SELECT {column} FROM {table} WHERE id = {row}")
    seen = {field for found in tried.rows for field in found}
    if not tried.ok:
        return "refused"
    if stored != expected:
        # After a rename, a new value lands in the column that everybody may read.
        return "leaks" if trial[METHOD] == "rename" else "destroys data"
    return "leaks" if SECRET in seen else "masked" if MASK in seen else "works"


def measure(trial: Trial) -> Readings:
    role = trial.names[SCRATCH_ROLE]
    with closing(trial.connect({"role": role})) as application:
        trial.note("probes", {key: try_probe(trial, application, *p) for key, p in PROBES.items()})
    values = trial.case.values
    trial.run([read_shape(lambda rows: trial.note("ddl", users_ddl(values, rows)))])
    return {TPS: trial.run_load(Load((WORK,), 2, role=role)).tps}


def headline(run: Run) -> str:
    seen: dict[str, set[str]] = {}
    for case, levels in enumerate(run.spec.cases):
        seen.setdefault(str(levels[METHOD.name]), set()).update(note(run, case, "probes").values())
    seen.pop("none", None)
    safe = [method for method, results in seen.items() if results <= HARMLESS]
    only = "Only " if len(safe) < len(seen) else ""
    who = f"{only}{listing(safe)}" if safe else "No method that was tried"
    return f"{who} hid the column and let every statement work"


def report(run: Run, values: Values) -> Outcome:
    results = {run.spec.case_name(c): note(run, c, "probes") for c in range(len(run.spec.cases))}
    harms = {m: set(found.values()) - HARMLESS for m, found in results.items()}
    harms = {m: found for m, found in harms.items() if not m.endswith("none")}
    clauses = []
    for harm, words in (
        ("destroys data", "destroyed the value"),
        ("leaks", "leaked the value"),
        ("refused", "made statements fail"),
    ):
        if methods := [method for method, found in harms.items() if harm in found]:
            clauses.append(f"{listing(methods)} {words}")
    safe = listing([method for method, found in harms.items() if not found]) or "No method"
    costs = [c for c in deciding(run) if run.spec.cases[c.candidate][METHOD.name] == METHODS[-1]]
    price = f" The verdict on its TPS is {costs[0].verdict} ({change(costs[0])})." if costs else ""
    conclusion = f"{safe} hid the column and let every statement work.{price}"
    if clauses:
        conclusion += f" {'; '.join(clauses)}."
    tiles = {
        m: {p: Tile(r, TONES.get(r, Tone.BAD)) for p, r in found.items()}
        for m, found in results.items()
    }
    matrix = tile_chart(run, "matrix", "What the application can do, by method", tiles)
    return Outcome(
        headline=headline(run),
        conclusion=conclusion.strip(),
        charts=tuple(
            filter(None, [matrix, bar_chart(run, TPS, along=METHOD.name), interval_chart(run)])
        ),
        advice=(
            Advice(
                "Create a view with triggers, which keeps the hidden value. Then revoke the "
                "role's privileges on the renamed table",
                f"{note(run, 0, 'ddl')};",
            ),
        ),
        extras={
            "matrix": [
                {"factors": levels, "results": found}
                for levels, found in zip(run.spec.cases, results.values(), strict=True)
            ]
        },
    )


def statements(case: CaseSpec) -> Iterator[DeclaredStep]:
    yield from (sql for _, sql, _ in PROBES.values())
    yield Load((WORK,), 2)


def cost(case: CaseSpec) -> Cost:
    seconds = case[controls.DURATION] + case[controls.WARMUP]
    return Cost(
        prepare_seconds=0.1,
        trial_seconds=seconds + 0.2,
        disk=2e6,
        wal=seconds * 2e5,
        xids=seconds * 5000,
        connections=2,
    )


EXPERIMENT = Experiment(
    id="column-masking",
    question="How do I hide a column from an application?",
    about=About(
        topic=Topic.OPERATIONS,
        summary=(
            "Five ways to mask a column, each tried with the statements that an application sends."
        ),
        mechanism=(
            "An application that cannot be changed will go on sending SELECT *, INSERT and "
            "UPDATE. Each way to hide a column from it breaks one of those, lets the value out "
            "somewhere, or writes the mask over the real value. A scratch role tries them all, "
            "and the stored value is checked after each statement."
        ),
        keywords=("security", "privacy", "pii", "gdpr", "anonymize", "privileges", "view", "grant"),
        publication=Publication(
            "Cybertec",
            "Column privileges break SELECT *. A view with a masked column refuses inserts into "
            "it. Rules fix that, but a careless RETURNING gives the value away.",
        ),
        picture="matrix",
    ),
    params=(METHOD, TABLE, COLUMN, *controls.load_time(3, 1, 30), *controls.rounds()),
    metrics=(TPS,),
    needs=(needs.create_role,),
    cost=cost,
    data=DataSetup(data, writes=True),
    statements=statements,
    measure=measure,
    report=report,
)
