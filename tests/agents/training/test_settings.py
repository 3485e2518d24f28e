import pytest

from support import ROOT
from truc_agents.training.run.resolving import resolve
from truc_agents.training.run.settings import Config
from truc_env import Rules, TrucError


def read(tmp_path, text, encoding="utf-8", **flags):
    (tmp_path / "c.toml").write_bytes(text.encode(encoding))
    return resolve(tmp_path / "c.toml", flags)


def test_flags_beat_the_file_and_the_file_beats_the_defaults(tmp_path):
    config = read(
        tmp_path, "seed = 4\nminutes = 9\n[ppo]\nentropy = 0.5\nclip = 0.1", clip="0.2", steps="1e6"
    )
    assert (config.seed, config.ppo.entropy, config.ppo.clip) == (4, 0.5, 0.2)
    assert (config.minutes, config.steps, config.network) == (None, 10**6, Config().network)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_reads_as_people_write_it(tmp_path, encoding):
    text = '\r\nRules = "LE_TRUC" \r\nEpisode="Hand"\r\nsteps = 1_000_000\r\n\r\n[PPO]\r\n'
    config = read(tmp_path, text + 'learning-rate = 3e-4\r\nhands = "1e3"', encoding)
    assert (config.rules, config.episode, config.steps) == (Rules.load("le-truc"), "hand", 10**6)
    assert (config.ppo.learning_rate, config.ppo.hands) == (3e-4, 1000)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[ppo]\nentrophy = 1", r'unknown setting "entrophy" in \[ppo\]. Did you mean "entropy"'),
        ("minuts = 1", 'Did you mean "minutes"'),
        ("[pp]\nclip = 1", 'Did you mean "ppo"'),
        ("[ppo]\nwidth = 8", r"belongs in \[network\]"),
        ("[ppo]\nseed = 8", "belongs above the first section"),
        ("[network]\nwidth = 100000", "nearest valid value is 4096"),
        ("steps = 0", "nearest valid value is 1"),
        ("minutes = -1", "below its range"),
        ("minutes = nan", "minutes cannot be nan"),
        ("steps = 1.5", "steps cannot be 1.5"),
        ("steps = true", "must be a number"),
        ('minutes = "1,5"', "must be a number"),
        ("[rules]\nstakes = [2, 1]", "stakes must rise"),
        ("version = 4", "Upgrade truc-rl"),
    ],
)
def test_a_bad_setting_is_refused_with_the_nearest_valid_one(tmp_path, text, message):
    with pytest.raises(TrucError, match=f"c.toml: .*{message}"):
        read(tmp_path, text)


@pytest.mark.parametrize("recipe", sorted(ROOT.glob("configs/*.toml")), ids=lambda path: path.stem)
def test_a_recipe_resolves_and_reads_back(recipe, tmp_path):
    config = resolve(recipe, {})
    assert read(tmp_path, config.toml()) == config


def test_the_default_recipe_is_the_defaults():
    assert resolve(ROOT / "configs/default.toml", {}) == resolve(None, {"minutes": 3})


def test_teams_have_defaults_of_their_own_for_self_play_alone():
    teams, pair = resolve(None, {"rules": "le-truc"}), resolve(None, {"opponent": "honest"})
    assert teams.ppo.barrier > pair.ppo.barrier
    assert resolve(None, {"players": 4, "opponent": "honest"}).ppo == pair.ppo
    assert resolve(None, {"players": 4, "barrier": 0}).ppo.barrier == 0


@pytest.mark.parametrize(
    "other", [{"stakes": (1, 2, 4)}, {"envits": 1}, {"opponent": "honest"}, {"algorithm": "nfsp"}]
)
def test_two_players_spar_only_in_self_play_for_low_stakes(other):
    low, plain = resolve(None, {}).ppo, resolve(None, other).ppo
    assert low.sparring > plain.sparring == 0
    assert low.final_entropy < plain.final_entropy


def test_a_users_algorithm_is_not_sharpened_unasked():
    given = {"rules": "mini-teams", "algorithm": "truc_agents:Algorithm"}
    assert (
        resolve(None, given).ppo.sharpen == 1 < resolve(None, {"rules": "mini-teams"}).ppo.sharpen
    )


@pytest.mark.parametrize(("ranks", "small"), [("KA23", True), ("7KA23", False)])
def test_teams_with_a_small_deck_spar_with_a_dearer_pair(ranks, small):
    ppo, large = (resolve(None, {"players": 4} | more).ppo for more in ({"ranks": ranks}, {}))
    assert (ppo.looking < large.looking, ppo.blind_barrier, ppo != large) == (small,) * 3
    assert not resolve(None, {"ranks": ranks}).ppo.blind_barrier


@pytest.mark.parametrize("section", ["", "[ppo]"])
def test_a_config_that_peeked_now_looks(tmp_path, section):
    for peeking, looks in ((0, False), (0.25, True)):
        config = read(tmp_path, f'rules = "le-truc"\n{section}\npeeking = {peeking}')
        assert (config.ppo.looking > 0) == looks


@pytest.mark.parametrize("typed", ["2e3,1000", ["2e3", "1_000"], (1000, 2000), " 1e3 2e3 "])
def test_checkpoint_steps_read_as_people_type_them(typed):
    assert resolve(None, {"checkpoint_steps": typed}).log.checkpoint_steps == (1000, 2000)
