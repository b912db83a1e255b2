"""The emulator's core, its input log and fast frames."""
