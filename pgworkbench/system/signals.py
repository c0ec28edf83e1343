"""The signals by which a user or the system ends the app."""

import signal


def stop_signals() -> list[signal.Signals]:
    """The signals that mean Stop. Under nohup a hang-up is ignored, and stays so."""
    others = (getattr(signal, name, None) for name in ("SIGHUP", "SIGQUIT"))
    heeded = [each for each in others if each and signal.getsignal(each) != signal.SIG_IGN]
    return [signal.SIGINT, signal.SIGTERM, *heeded]
