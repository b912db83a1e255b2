"""Train with a torso of your own. From this folder, the same is:

retrorig train --states level1 --network own_network:Torso
"""

from torch import nn

import retrorig


class Torso(nn.Sequential):
    """From a batch of pictures to a batch of vectors. retrorig adds the value heads."""

    def __init__(self, shape):
        channels, _height, _width = shape
        super().__init__(
            nn.Conv2d(channels, 16, kernel_size=4, stride=4),
            nn.GELU(),
            nn.Conv2d(16, 16, kernel_size=3, stride=2),
            nn.GELU(),
            nn.Flatten(),
        )


if __name__ == "__main__":
    run = retrorig.train(states="level1", network=Torso, steps=20_000)
    figures = retrorig.evaluate(run.path, network=Torso, episodes=4)
    print("Matches won:", figures["win_rate"])
