"""Train Stable-Baselines3's PPO on retrorig's workers, then evaluate it and film it.

It needs `pip install 'retrorig[sb3]'`.
"""

from stable_baselines3 import PPO

import retrorig

spec = retrorig.EnvSpec(size=42, episode="round")

with retrorig.WorkerPool(spec, workers=4, states=["level1"]) as pool:
    model = PPO("CnnPolicy", retrorig.as_sb3(pool), n_steps=128).learn(20_000)
model.save("ppo")

model = PPO.load("ppo")
figures = retrorig.evaluate(model, spec, states="level1", episodes=4, record="films", video=True)
print("Rounds won:", figures["win_rate"])
print("Videos:", *figures["videos"])

duel = retrorig.evaluate(model, spec, against="random", episodes=4)
print("Rounds won against random play:", duel["win_rate"])
