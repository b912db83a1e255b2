"""Tiny cartridges, assembled here byte by byte."""

import json
from pathlib import Path

COPIER_HEADER = b"\4".ljust(512, b"\0")
COUNT_ADDRESS = 0x7E0020


def snes_counter():
    """Counts frames at 0x20, and dims the screen halfway down so that it shows a picture."""
    program = bytes.fromhex(
        "6420"  # stz $20
        "9c2121 a9ff 8d2221 8d2221"  # The backdrop is white.
        "ad1242 30fb"  # top: wait for the vertical blank to end
        "a90f 8d0021"  # full brightness
        "a004 a200 ca d0fd 88 d0f8"  # idle for some lines
        "a904 8d0021"  # dim
        "ad1242 10fb"  # wait for the vertical blank
        "e620 80de"  # inc $20; bra top
    )
    header = b"FRAMES".ljust(21) + bytes.fromhex("20 00 05 00 01 00 00 ffff 0000")
    return (program.ljust(0x7FC0, b"\0") + header).ljust(0x7FFC, b"\0") + b"\0\x80\0\0"


def nes_loop():
    program = bytes.fromhex("4c0080").ljust(0x3FFA, b"\0") + b"\0\x80" * 3
    return b"NES\x1a\1\1".ljust(16, b"\0") + program + bytes(0x2000)


def game_folder(name, files):
    """Make a folder of these files, which are bytes, text or JSON."""
    (folder := Path(name)).mkdir(parents=True)
    for file, content in files.items():
        content = json.dumps(content) if isinstance(content, dict) else content
        (folder / file).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder.absolute()
