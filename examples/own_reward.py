"""Train on a reward of your own. From this folder, the same is:

retrorig train --states level3 --reward own_reward:keep_close
"""

import retrorig


def keep_close(before, after):
    """Both are dicts of the game's variables, from the agent's side."""
    dealt = before["opponent_health"] - after["opponent_health"]
    taken = before["agent_health"] - after["agent_health"]
    distance = abs(after["agent_x"] - after["opponent_x"])
    won = after["round_won"] - after["round_lost"]
    return (3 * dealt - taken) / 176 + won - distance / 50_000


if __name__ == "__main__":
    run = retrorig.train(states="level3", reward=keep_close, steps=20_000)
    figures = retrorig.evaluate(run.path, reward=keep_close, episodes=4)
    print("The game's return:", figures["mean_return"])
    print("The return by keep_close:", figures["mean_trained_return"])
