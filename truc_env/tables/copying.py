"""What `copy.copy` means for a game or an environment."""

import copy
from typing import Self


class Independent:
    """Every copy is a deep one. A shallow copy would share the tables, and move its original."""

    def __copy__(self) -> Self:
        return copy.deepcopy(self)
