"""The rules kernel: the only code that knows the rules. It checks no bounds and is not public."""
