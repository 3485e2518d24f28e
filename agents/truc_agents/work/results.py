"""What every result can do. `reports/` does the work, and is imported only when it is asked to."""

from typing import Any


class Result:
    def to_pandas(self) -> Any:
        """Its figures, as a pandas DataFrame."""
        from truc_agents.reports.frames import frame_of

        return frame_of(self)

    def _repr_html_(self) -> str:
        from truc_agents.reports.frames import notebook_html

        return notebook_html(self)
