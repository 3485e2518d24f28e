"""What defines a game: its options, the presets, its cards and the names of its moves."""

from truc_env.rules.options import OPTIONS, PRESETS, Rules, RulesLike

__all__ = ["OPTIONS", "PRESETS", "Rules", "RulesLike"]
