"""Plays replays with stable-retro alone; prints each one's RAM checksum after every frame."""

import json
import sys
import zlib

import stable_retro as retro

folders, *paths = sys.argv[1:]
for folder in folders.split(":"):
    retro.data.add_custom_integration(folder)
for path in paths:
    movie = retro.Movie(path)
    movie.step()
    env = retro.make(
        movie.get_game(),
        retro.State.NONE,
        retro.data.Integrations.ALL,
        use_restricted_actions=retro.Actions.ALL,
        players=movie.players,
        render_mode=None,
    )
    env.initial_state = movie.get_state()
    env.reset()
    checksums = [zlib.crc32(env.get_ram())]
    while movie.step():
        env.step(
            [movie.get_key(b, p) for p in range(movie.players) for b in range(env.num_buttons)]
        )
        checksums.append(zlib.crc32(env.get_ram()))
    env.close()
    print(json.dumps({"players": movie.players, "checksums": checksums}))
