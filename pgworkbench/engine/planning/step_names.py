"""What each step of making data is called while it runs."""

from pgworkbench.domain.experiment import data_steps as steps
from pgworkbench.domain.experiment.data_steps import DataStep
from pgworkbench.domain.records.scripts import Script


def step_name(step: DataStep) -> str:
    """A step in a few words. Steps that only an experiment's author tells apart share a name."""
    match step:
        case steps.Fill():
            # Not the server's name: a connection string may hold a password.
            return "Restore the dump" if step.dump else "Copy the database"
        case steps.TableSample():
            return f"Copy a sample of {step.table}"
        case steps.PgbenchTables():
            return f"Make pgbench's tables at scale {step.scale:,}"
        case Script():
            return f"Run your SQL ({step.name})"
        case steps.Vacuum() | steps.Analyze():
            return "Vacuum and analyze"
        case steps.DryRun():
            return "Try each statement once"
    return "Create and fill the tables"
