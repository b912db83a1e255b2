"""Games, ROMs, states and the emulator. The only package that imports stable-retro."""
