"""One hand as an OpenSpiel game. It needs `open_spiel`."""
