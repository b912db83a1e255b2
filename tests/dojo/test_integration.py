import stable_retro
from make_states import FOLDER


def test_plain_stable_retro_scores_a_match_and_ends_it():
    custom = stable_retro.data.Integrations
    custom.add_custom_path(str(FOLDER.parent))
    env = stable_retro.make(FOLDER.name, inttype=custom.CUSTOM_ONLY, render_mode=None)
    try:
        env.reset()
        total = 0
        for _ in range(4000):
            _, reward, done, _, info = env.step([0] * 12)
            total += reward
            if done:
                break
    finally:
        env.close()
        custom.clear_custom_paths()
    assert (done, info["enemy_rounds_won"], total) == (True, 2, -2 * 177)
