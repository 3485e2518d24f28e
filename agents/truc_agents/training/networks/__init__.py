"""The built-in models. Each is a plain torch module."""
