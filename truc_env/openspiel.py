"""One hand as an OpenSpiel game. Importing this registers `python_truc`; it needs `open_spiel`."""

from truc_env.adapters.openspiel import load_game, view

__all__ = ["load_game", "view"]
