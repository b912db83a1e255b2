from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import Counter, Laborious, rows
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from retrorig import InputError
from retrorig.config.run import Config
from retrorig.store.checkpoint import load_checkpoint
from retrorig.store.run import Run
from retrorig.training.train import train


def toy(**settings):
    return train(Config(**{"factory": Counter, "workers": 2, "batch_size": 4} | settings))


def test_updates_and_syncs_are_the_numbers_asked_for():
    done = toy(workers=3, steps=1104, learning_starts=100, train_freq=4, target_update_interval=501)
    last = rows(done.path / "metrics.jsonl")[-1]
    assert (last["step"], last["updates"], last["syncs"]) == (1104, 251, 2)


def test_the_same_seed_gives_the_same_run():
    def run(seed):
        config = Config(
            game="Airstriker-Genesis", workers=2, steps=60, learning_starts=0, seed=seed
        )
        path = train(config.replace(device="cpu")).path / "checkpoints/latest.safetensors"
        return load_checkpoint(path)["learner"]["network"]["learned.hidden.weight"].tolist()

    assert run(1) == run(1) != run(2)


def test_the_run_folder_holds_what_is_promised():
    run = Run(toy(steps=60, log_every_steps=20, milestone_every_steps=25, out="r").path)
    assert {path.stem for path in run.checkpoints.iterdir()} == {
        *("latest", "memory", "best", "step-000000025", "step-000000050")
    }
    assert [row["step"] for row in rows("r/metrics.jsonl")] == [20, 40, 60]
    episodes = rows("r/episodes.jsonl")
    assert len(episodes) == 20
    assert episodes[1].items() >= {"step": 6, "worker": 1, "state": "default", "return": 6}.items()
    board = EventAccumulator("r/tensorboard").Reload()
    assert [event.value for event in board.Scalars("mean_return")] == [6, 6, 6]
    assert Path("r/config.toml").read_text().startswith("format_version = 3")


def test_the_metrics_show_where_the_time_goes():
    def spent(**settings):
        last = rows(toy(workers=1, steps=40, **settings).path / "metrics.jsonl")[-1]
        return {job: last[f"seconds_{job}"] for job in ("learning", "waiting", "emulating")}

    slow_game = spent(factory=Laborious)
    assert min(slow_game["waiting"], slow_game["emulating"]) > 0.3 > slow_game["learning"]
    slow_learner = spent(learning_starts=0, train_freq=1, batch_size=4096)
    assert slow_learner["learning"] > slow_learner["emulating"]


def test_a_callback_must_be_a_function():
    with pytest.raises(InputError, match="stop_when should be a function"):
        train(stop_when=True)


def test_a_run_stops_by_minutes():
    assert toy(workers=1, minutes=0.005).stop == "minutes"


def test_cartpole_is_learned_up_to_a_target_return():
    done = train(Config(game="CartPole-v1", workers=2, steps=40_000, target_return=150))
    assert done.stop == "target_return"
    assert done.mean_return >= 150


def test_callbacks_see_what_is_logged_and_can_stop_a_run_in_any_thread():
    seen = {"on_progress": [], "on_episode": [], "on_evaluation": []}
    callbacks = {name: calls.append for name, calls in seen.items()}
    settings = {"factory": Counter, "workers": 2, "log_every_steps": 20, "eval_every_steps": 30}
    with ThreadPoolExecutor() as threads:
        job = threads.submit(train, settings, stop_when=lambda r: r["games"] > 15, **callbacks)
    done = job.result()
    assert (done.stop, done.steps) == ("stop_when", 60)
    assert [row["step"] for row in seen["on_progress"]] == [20, 40, 60]
    assert seen["on_episode"] == rows(done.path / "episodes.jsonl")
    assert [(row["step"], row["mean_return"]) for row in seen["on_evaluation"]] == [
        (30, 6),
        (60, 6),
    ]
    assert load_checkpoint(done.path / "checkpoints/latest.safetensors")["steps"] == 60


@pytest.mark.parametrize("address", ["", "local", "ray://127.0.0.1:1", "127.0.0.1:99999"])
def test_what_is_no_clusters_address_is_refused_before_anything_starts(cli, address):
    assert "Give the head's HOST:PORT" in cli("train", "--ray", address, status=2)
    assert not Path("runs").exists()
