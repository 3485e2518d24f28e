"""The table in the browser. It needs the `web` extra."""
