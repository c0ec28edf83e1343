"""A user's command that prints a password, such as a cloud's short-lived token."""

import time
from collections.abc import Mapping

from pgworkbench.domain.errors import InputError, WorkbenchError
from pgworkbench.domain.stop import Stop
from pgworkbench.system import processes

# Tokens commonly last 15 minutes or more, and a child has to connect within what is left.
_FRESH_SECONDS = 60
_TIMEOUT_SECONDS = 60
_HINT = "Run it in a terminal: it must print the password and nothing else, without a prompt."


class PasswordCommand:
    """A shell command that prints a password. Its output is reused for a minute."""

    def __init__(self, line: str) -> None:
        self._line = line
        self._tokens: dict[str, tuple[str, float]] = {}

    def password(self, options: Mapping[str, str], stop: Stop) -> str:
        """A fresh password. The command sees the server as PGHOST, PGPORT and PGUSER."""
        env = {f"PG{key.upper()}": options.get(key, "") for key in ("host", "port", "user")}
        # The wall clock, since tokens also age while a laptop sleeps.
        token, made = self._tokens.get(str(env), ("", 0.0))
        if not 0 <= time.time() - made < _FRESH_SECONDS:
            token = self._run(env, stop)
            self._tokens[str(env)] = token, time.time()
        return token

    def expire(self) -> None:
        self._tokens = {}

    def _run(self, env: Mapping[str, str], stop: Stop) -> str:
        try:
            done = processes.run(
                processes.ShellLine(self._line), env=env, timeout=_TIMEOUT_SECONDS, stop=stop
            )
        except WorkbenchError as error:
            stop.check()
            raise InputError(f"The password command failed: {error.message}", _HINT) from None
        lines = done.stdout.strip("\r\n").splitlines()
        if done.status:
            reason = "".join(done.stderr.strip().splitlines()[-1:])
            for line in filter(None, lines):
                reason = reason.replace(line, "…")
            said = f": {reason[:300].rstrip('.')}" if reason else ""
            raise InputError(f"The password command ended with status {done.status}{said}.", _HINT)
        if len(lines) != 1:
            raise InputError(f"The password command printed {len(lines)} lines.", _HINT)
        return lines[0]
