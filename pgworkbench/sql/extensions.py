"""What extensions and languages can do. No catalog says so, hence these lists."""

import re

# They work on the database's own rows and pages. Unconfirmed SQL gets no others.
_SELF_CONTAINED = """
    amcheck autoinc bloom btree_gin btree_gist citext cube dict_int dict_xsyn earthdistance
    fuzzystrmatch hll hstore hypopg insert_username intagg intarray isn lo ltree moddatetime
    pageinspect pg_buffercache pg_freespacemap pg_prewarm pg_stat_statements pg_trgm pg_visibility
    pgcrypto pgrowlocks pgstattuple plpgsql postgis postgis_topology rum seg sslinfo tablefunc tcn
    tsm_system_rows tsm_system_time unaccent uuid-ossp vector
"""
# They reach other servers, start programs or write files. A copy of a database gets none of them.
_REACHING_OUT = re.compile(
    r"""dblink\w* | \w+_fdw | multicorn | wrappers | http | pg_net | pg_curl | (pg_)?amqp
      | pg_cron | pgagent | pg_background | aws_\w+ | azure_\w+ | google_\w+ | pglogical\w*
      | adminpack | plproxy | plsh | plr | (\w+_)?pl(python\d?|perl|tcl|lua|java)u""",
    re.VERBOSE,
)
_TRUSTED_LANGUAGES = ("sql", "plpgsql", "plperl", "pltcl", "plv8", "pllua", "plrust")


def is_self_contained(extension: str) -> bool:
    return extension in _SELF_CONTAINED.split()


def reaches_out(extension: str) -> bool:
    return bool(_REACHING_OUT.fullmatch(extension))


def is_trusted_language(language: str) -> bool:
    """Trusted in PostgreSQL's sense: its code can do nothing that SQL could not."""
    return language.lower() in _TRUSTED_LANGUAGES
