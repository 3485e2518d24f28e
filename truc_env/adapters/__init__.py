"""The game behind other libraries' interfaces."""
