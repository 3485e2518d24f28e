"""One hand as an OpenSpiel game. Importing this registers `python_truc`; it needs `open_spiel`."""

from truc_env.adapters.openspiel.game import load_game
from truc_env.adapters.openspiel.state import view

__all__ = ["load_game", "view"]
