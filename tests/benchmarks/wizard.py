"""The longest time for which the window's thread is busy while the wizard takes much SQL."""

from pgworkbench.domain.experiment.request import Request
from pgworkbench.gui.tasks import dispatcher
from pgworkbench.gui.wizard.steps import WizardStep
from tests.benchmarks.figure import Figure
from tests.benchmarks.shown import longest_stall, open_window, spin_until

ROW = "INSERT INTO orders VALUES ({0}, 'customer {0}', '2026-01-01', 19.95, 'paid');\n"
SET_UP = "CREATE TABLE orders (id int, who text, day date, total numeric, state text);\n" + "".join(
    map(ROW.format, range(26_000))
)
QUERY = "SELECT id, who, sum(total) FROM orders\nWHERE id > $1 AND state <> 's{0}' GROUP BY 1, 2"
SCRIPTS = [
    {"name": f"query {n}", "sql": QUERY.format(n), "bindings": {"1": {"range": [1, 100]}}}
    for n in range(128)
]
LARGE_SCRIPT = "".join(f"SELECT who FROM orders WHERE id = {n};\n" for n in range(52_000))
KEY_EVERY_MS = 80


def measure():
    with open_window() as window:
        # The first wizard and the first plan load their modules, whatever SQL they are given.
        _settle(window.open_wizard(Request("setting-sweep"), WizardStep.REVIEW))
        return [
            _stalls(window, "a 2 MB set-up", "setup", SET_UP),
            _stalls(window, "a 2 MB workload", "scripts", LARGE_SCRIPT),
            _stalls(window, "128 scripts", "scripts", SCRIPTS),
        ]


def _stalls(window, what, name, value):
    from PySide6.QtTest import QTest

    request = Request("setting-sweep", {"scripts": "SELECT 1", "settings": "geqo=on,off"})
    wizard = window.open_wizard(
        request, WizardStep.DATA if name == "setup" else WizardStep.WORKLOAD
    )
    _settle(wizard)
    editor = wizard.fields[name].editor
    sql = (editor.item.sql if name == "scripts" else editor).editor

    def load():
        wizard.draft.set(name, value)
        _settle(wizard)
        spin_until(lambda: not sql.isReadOnly())

    def type_():
        keys = list("/* a remark */ ")
        spin_until(lambda: QTest.keyClick(sql, keys.pop(0)) or not keys, KEY_EVERY_MS)
        _settle(wizard)
        assert "a remark" in str(wizard.draft.request.values[name])

    def review():
        spin_until(lambda: wizard.steps.set_value(WizardStep.REVIEW) or True)
        spin_until(lambda: wizard.preflight.review or wizard.preflight.error)
        assert wizard.preflight.review, wizard.preflight.error
        shown, lines = wizard.review.script, wizard.preflight.review.script.count("\n")
        spin_until(lambda: shown.blockCount() > lines)

    phases = {"loading": load, "typing": type_, "the review": review}
    stalls = {phase: longest_stall(work) for phase, work in phases.items()}
    detail = ", ".join(f"{phase} {ms:.0f} ms" for phase, ms in stalls.items())
    title = f"Longest stall of the wizard with {what}, in ms"
    return Figure(title, max(stalls.values()), detail, at_most=100)


def _settle(wizard):
    spin_until(lambda: dispatcher.idle() and (wizard.preflight.plan or wizard.preflight.error))
    assert not wizard.preflight.error, wizard.preflight.error
