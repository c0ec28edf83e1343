"""The server that the user's own data is read from."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from pgworkbench.domain.experiment.data_steps import Fill, TableSample
from pgworkbench.engine.target.server import TargetServer, Venue
from pgworkbench.measure.catalog.surroundings import timeouts
from pgworkbench.measure.session import PgSession
from pgworkbench.servers.endpoint import Endpoint
from pgworkbench.servers.probe import probe


def production_sources(venue: Venue) -> list[str]:
    """Copying from a production server loads it too, so its name has to be typed as well."""
    steps = venue.plan.all_steps()
    found = []
    for server in {step.server for step in steps if isinstance(step, Fill | TableSample)}:
        if server:
            with venue.resources.endpoint(server).open(venue.stop) as endpoint:
                can = probe(endpoint, venue.stop)
                found.append(venue.resources.production_name(endpoint.profile, can))
    return sorted(filter(None, found))


@contextmanager
def source_endpoint(site: TargetServer, server: str) -> Iterator[Endpoint]:
    """A saved server, or with no name the site's own."""
    if not server:
        yield site.endpoint
        return
    with site.venue.resources.endpoint(server).open(site.stop) as endpoint:
        yield endpoint


@contextmanager
def source_session(site: TargetServer, server: str) -> Iterator[PgSession]:
    """In one read-only transaction that waits for no lock, so that nobody queues behind it."""
    with ExitStack() as stack:
        endpoint = stack.enter_context(source_endpoint(site, server))
        name = f"{site.application_name} source"
        connection = endpoint.connect(application_name=name, stop=site.stop)
        session = PgSession(connection, site.stop)
        stack.enter_context(closing(session))
        session.query("BEGIN READ ONLY")
        for timeout in timeouts(session):
            session.query(f"SET LOCAL {timeout} = 0")
        session.query("SET LOCAL lock_timeout = '2s'")
        yield session
