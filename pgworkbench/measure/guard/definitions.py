"""The SQL that the server runs on a statement's behalf: of routines, views, triggers and such."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from pgworkbench.domain.sql import Sql
from pgworkbench.measure.session import PgSession
from pgworkbench.sql.effects import Definition, settings_made
from pgworkbench.sql.mentions import Use, mentions_in
from pgworkbench.sql.parser import Node

# After one of these is set, a name may mean an object that this session does not see.
_CONTEXT = {None, "all", "search_path", "role", "session_authorization"}
# The third column says whether the SQL runs as another role, or with another search path.
# A schema that is not found, such as pg_temp or a variable's stand-in, may be any.
# The planner expects the recursion to be huge: so no JIT, and arrays to keep it to the indexes.
_DEFINITIONS = Sql("""
    SET LOCAL jit = off;
    WITH RECURSIVE named AS (
        SELECT use, name, n.oid AS namespace, {anywhere} OR schema <> '' AS anywhere
        FROM unnest({uses}::text[], {schemas}::name[], {names}::name[]) AS m (use, schema, name)
        LEFT JOIN pg_catalog.pg_namespace n ON nspname = schema
    ), relation AS (
        SELECT use, c.oid FROM named JOIN pg_catalog.pg_class c ON relname = name
        WHERE use IN ('read', 'write') AND c.oid >= 16384
          AND coalesce(relnamespace = namespace, anywhere OR pg_table_is_visible(c.oid))
    ), written AS (
        SELECT oid FROM relation WHERE use = 'write'
        UNION SELECT next.oid FROM written, LATERAL (
            SELECT inhrelid FROM pg_catalog.pg_inherits WHERE inhparent = written.oid
            UNION ALL SELECT conrelid FROM pg_catalog.pg_constraint WHERE confrelid = written.oid
                AND (confdeltype NOT IN ('a', 'r') OR confupdtype NOT IN ('a', 'r'))
            UNION ALL SELECT refobjid FROM pg_catalog.pg_rewrite r
                JOIN pg_catalog.pg_depend ON classid = r.tableoid AND objid = r.oid
                JOIN pg_catalog.pg_class v ON v.oid = ev_class AND refclassid = v.tableoid
                WHERE ev_class = written.oid AND relkind = 'v') AS next (oid)
    ), called AS (
        SELECT p.oid FROM named JOIN pg_catalog.pg_proc p ON proname = name WHERE use = 'routine'
          AND coalesce(pronamespace = namespace, anywhere OR pg_function_is_visible(p.oid))
        UNION SELECT oprcode FROM named JOIN pg_catalog.pg_operator o ON oprname = name
        WHERE use = 'operator' AND o.oid >= 16384
          AND coalesce(oprnamespace = namespace, anywhere OR pg_operator_is_visible(o.oid))
    ), routine AS (
        SELECT oid FROM called UNION SELECT unnest(ARRAY[aggtransfn, aggfinalfn])
        FROM pg_catalog.pg_aggregate JOIN called ON aggfnoid = called.oid
    )
    SELECT p.oid::regproc || '()', pg_get_functiondef(p.oid),
           prosecdef OR EXISTS (SELECT FROM unnest(proconfig) c WHERE c ~ '^(search_path|role)=')
    FROM routine JOIN pg_catalog.pg_proc p ON p.oid = routine.oid
    JOIN pg_catalog.pg_language l ON l.oid = prolang
    WHERE p.oid >= 16384 AND prokind IN ('f', 'p') AND lanname NOT IN ('c', 'internal')
    UNION ALL
    SELECT ev_class::regclass::text, pg_get_ruledef(r.oid),
           pg_get_userbyid(relowner) <> current_user
    FROM pg_catalog.pg_rewrite r JOIN pg_catalog.pg_class c ON c.oid = ev_class
    WHERE ev_class = ANY (ARRAY(TABLE written))
       OR ev_type = '1' AND relkind = 'v' AND ev_class = ANY (ARRAY(SELECT oid FROM relation))
    UNION ALL
    SELECT 'a policy of ' || polrelid::regclass,
           'SELECT ' || concat_ws(', ', pg_get_expr(polqual, polrelid), CASE
               WHEN polrelid IN (TABLE written) THEN pg_get_expr(polwithcheck, polrelid) END),
           false
    FROM pg_catalog.pg_policy JOIN pg_catalog.pg_class c ON c.oid = polrelid
    WHERE relrowsecurity AND ({anywhere} OR row_security_active(polrelid))
      AND (polrelid = ANY (ARRAY(TABLE written))
           OR polcmd IN ('r', '*') AND polrelid = ANY (ARRAY(SELECT oid FROM relation)))
    UNION ALL
    SELECT 'the trigger ' || tgname, pg_get_triggerdef(t.oid), false FROM pg_catalog.pg_trigger t
    WHERE tgrelid = ANY (ARRAY(TABLE written)) AND tgenabled <> 'D' AND NOT tgisinternal
    UNION ALL
    SELECT 'a default of ' || adrelid::regclass, 'SELECT ' || pg_get_expr(adbin, adrelid), false
    FROM pg_catalog.pg_attrdef WHERE adrelid = ANY (ARRAY(TABLE written))
    UNION ALL
    SELECT 'the constraint ' || conname, 'SELECT ' || pg_get_expr(conbin, conrelid), false
    FROM pg_catalog.pg_constraint
    WHERE contype = 'c' AND (conrelid = ANY (ARRAY(TABLE written)) OR contypid = ANY (ARRAY(
        SELECT atttypid FROM pg_catalog.pg_attribute WHERE attrelid = ANY (ARRAY(TABLE written))
          AND NOT attisdropped
        UNION SELECT t.oid FROM named JOIN pg_catalog.pg_type t ON typname = name
        WHERE use = 'type'
          AND coalesce(typnamespace = namespace, anywhere OR pg_type_is_visible(t.oid)))))
""")


class DefinitionReader:
    """Finds the definitions behind names, as the session would resolve them.

    It follows only the given `uses` of a name.
    """

    def __init__(self, session: PgSession, uses: Collection[Use], *, fixed_path: bool) -> None:
        self._session, self._uses, self._fixed_path = session, uses, fixed_path
        self._context_differs = False

    def read(self, trees: Sequence[Node]) -> list[Definition]:
        """Read the definitions that these statements refer to, with one query."""
        if not self._uses:
            return []
        settings = {name for tree in trees for name, _, _ in settings_made(tree)}
        self._context_differs |= bool(settings & _CONTEXT)
        mentions = {each for tree in trees for each in mentions_in(tree) if each.use in self._uses}
        if not mentions:
            return []
        uses, schemas, names = map(list, zip(*mentions, strict=True))
        anywhere = self._context_differs and not self._fixed_path
        with _leaving_no_trace(self._session):
            rows = self._session.query(
                _DEFINITIONS, uses=uses, schemas=schemas, names=names, anywhere=anywhere
            )
        self._context_differs |= any(differs for _, _, differs in rows)
        return sorted(Definition(title, sql) for title, sql, _ in rows)


@contextmanager
def _leaving_no_trace(session: PgSession) -> Iterator[None]:
    """Keep the block's settings and locks out of a transaction of the user's that is under way."""
    if not session.in_transaction:
        yield
        return
    session.query("SAVEPOINT pgwb_reading")
    yield
    session.query("ROLLBACK TO pgwb_reading; RELEASE pgwb_reading")
