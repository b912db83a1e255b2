import codecs

import pytest

from retrorig import EnvSpec, InputError
from retrorig.config.run import Config
from retrorig.store.config_file import config_text, read_config
from retrorig.training.preset import preset, training_config


def test_every_fault_of_file_and_flags_is_reported_at_once(tmp_path):
    path = tmp_path / "c.toml"
    path.write_text('wrokers = 2\n[learner]\ndiscount = 7\noptimizer = "adma"\n[env]\ngray = true')
    with pytest.raises(InputError) as caught:
        read_config(path, {"steps": "many"})
    for expected in ("mean workers", "gamma = 7", "mean adam", "mean grey", "steps = 'many'"):
        assert expected in str(caught.value)


@pytest.mark.parametrize("value", [True, -1, 1.5, "nan", "1e400", [1]])
def test_a_count_must_be_a_positive_whole_number(value):
    with pytest.raises(InputError, match="steps"):
        Config(steps=value)


@pytest.mark.parametrize("written", ["1e6", "1_000_000", '"1e6"', '"1_000_000"'])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_as_people_save_it(tmp_path, written, encoding):
    path = tmp_path / "c.toml"
    path.write_bytes(f'steps = {written}\r\nout = "é x"\r\n'.encode(encoding))
    config = read_config(path)
    assert (config.steps, config.out) == (1_000_000, "é x")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"steps = ", "not valid TOML"),
        ("steps\xa0= 1".encode(), r"Mend this line: .steps.xa0= 1"),
        (b'out = "\xe9"', "UTF-8"),
        (codecs.BOM_UTF8 + b"format_version = 99", "Upgrade"),
        (b"#" * 2_000_000, "limit"),
        (b"grey = true\n[env]\ngrey = false", "twice"),
        (b'env = "Pong"', "section"),
    ],
    ids=range(7),
)
def test_an_unusable_file_names_the_cause(tmp_path, data, cause):
    (tmp_path / "c.toml").write_bytes(data)
    with pytest.raises(InputError, match=cause):
        read_config(tmp_path / "c.toml")


@pytest.mark.parametrize("word", ["RMSprop", " rmsprop.", "\uff52msprop"])
def test_a_keyword_is_read_however_it_was_typed(word):
    assert Config(optimizer=word).learner.optimizer == "rmsprop"


def test_flags_override_the_file_and_defaults_fill_the_rest(tmp_path):
    (tmp_path / "c.toml").write_text("seed = 1\nn_step = 2\n[env]\nsize = 50")
    config = training_config(read_config(tmp_path / "c.toml", {"seed": "5"}), "cpu")
    assert (config.seed, config.learner.n_step, config.env.size) == (5, 2, (50, 50))
    assert config.workers == 16


def test_the_written_config_is_complete_and_reads_back(tmp_path):
    config = Config(states=["a"], env=EnvSpec(wrappers=[codecs.encode]), learning_rate=0.25)
    (tmp_path / "c.toml").write_text(config_text(config))
    again = read_config(tmp_path / "c.toml")
    assert again.env.wrappers == ("_codecs:encode",)
    assert dict(again.learner) == dict(config.learner)
    unset = set(Config.leaves()) - set(again.given())
    assert all(Config.leaves()[name].default is None for name in unset)


def test_no_two_sections_share_a_name():
    def count(model):
        return len(model.model_fields) + sum(count(s) - 1 for s in model.sections().values())

    assert count(Config) == len(Config.leaves())


def test_exponential_decay_cannot_reach_zero():
    with pytest.raises(InputError, match="above 0"):
        preset(epsilon_schedule="exponential", epsilon_end=0)
