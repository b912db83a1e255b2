"""The consoles that stable-retro emulates, and their buttons."""

from dataclasses import dataclass, field

import stable_retro.data

from retrorig.config.rules import StateLayout
from retrorig.errors import InputError, did_you_mean

PAD_BITS = 16
# The buttons that games act with, fire first. Start, select and their like only pause or reset.
_ACTION_BUTTONS = {
    "Atari2600": ("BUTTON",),
    "PCEngine": ("I", "II"),
    "N64": ("A", "B", "Z"),
    "Snes": ("B", "Y", "A", "X"),
    "NintendoDs": ("A", "B", "X", "Y"),
}
# To load a state, stable-retro reopens this core without freeing it, and loses 140 KB each time.
_LOADS_PER_PROCESS = {"Atari2600": 50}
_GAME_BOY_RAM = (
    StateLayout(0xC000, 0x2000, 3, after="wram\0"),
    StateLayout(0xFF80, 0x80, 0x183, after="hram\0"),
)
_MASTER_SYSTEM_RAM = (StateLayout(0xC000, 0x2000, 16),)
_RAM_IN_STATES = {
    "32x": (StateLayout(0, 0x10000, 118, word_swapped=True),),
    "Atari2600": (StateLayout(0x80, 0x80, 0, after="\5\0\0\0M6532"),),
    "GameBoy": _GAME_BOY_RAM,
    "GameGear": _MASTER_SYSTEM_RAM,
    "GbAdvance": (
        StateLayout(0x2000000, 0x40000, 0x21000),
        StateLayout(0x3000000, 0x8000, 0x19000),
    ),
    "GbColor": _GAME_BOY_RAM,
    "Genesis": (StateLayout(0xFF0000, 0x10000, 16, word_swapped=True),),
    "Nes": (
        StateLayout(0, 0x800, 0, after="RAM\0\0\x08\0\0"),
        StateLayout(0x6000, 0x2000, 0, after="WRAM\0\x20\0\0"),
    ),
    "PCEngine": (StateLayout(0xF80000, 0x2000, 4, after="BaseRAM"),),
    "Sms": _MASTER_SYSTEM_RAM,
    "Snes": (
        StateLayout(0x7E0000, 0x20000, 0, after="RAM:131072:"),
        StateLayout(0, 0x2000, 0, after="RAM:131072:"),
    ),
}
_LAYERS_ALONE = {"Genesis": ("sprites", "silhouettes"), "Atari2600": ("silhouettes",)}
_ALIASES = {"Arcade": "FBNeo"}


@dataclass(frozen=True)
class Console:
    name: str
    buttons: tuple[str | None, ...]
    extensions: tuple[str, ...]
    actions: list[list[list[str]]] = field(compare=False)
    """Groups of combinations. An action takes one from each group."""
    word_swapped: bool = False
    """Whether the core keeps RAM's big-endian words with their bytes swapped."""

    @property
    def action_buttons(self) -> tuple[str, ...]:
        usual = tuple(button for button in ("B", "A", "C") if button in self.buttons)
        return _ACTION_BUTTONS.get(self.name, usual)

    @property
    def ram_in_states(self) -> tuple[StateLayout, ...]:
        """Return where the core's save states keep each block of RAM, if that is known."""
        return _RAM_IN_STATES.get(self.name, ())

    @property
    def layers(self) -> tuple[str, ...]:
        """Return the values of the setting `layers` that can be drawn."""
        return ("all", *_LAYERS_ALONE.get(self.name, ()))

    @property
    def loads_per_process(self) -> int | None:
        """Return how many states a lasting process may load before it should start afresh."""
        return _LOADS_PER_PROCESS.get(self.name)

    def mask(self, combination: str) -> int:
        """Return the bits of a combination such as "RIGHT+B", in the order of `buttons`."""
        names = [name.strip().upper() for name in combination.split("+")]
        valid = [button for button in self.buttons if button]
        for name in names:
            if name not in (*valid, "NOOP"):
                raise InputError(
                    f"The action {combination!r} names a button {name!r} that the {self.name} "
                    f"lacks.{did_you_mean(name, valid)} It has: NOOP, {', '.join(valid)}."
                )
        return sum(1 << self.buttons.index(name) for name in set(names) - {"NOOP"})

    def pads(self, button: str) -> int:
        """Return a button's bit among both pads'. One of the second pad is written 2:NAME."""
        return self.mask(button.removeprefix("2:")) << PAD_BITS * button.startswith("2:")

    def combination(self, pads: int) -> str:
        """Name the buttons that are down on both pads."""
        held = (
            prefix + name
            for prefix, mask in (("", pads), ("2:", pads >> PAD_BITS))
            for bit, name in enumerate(self.buttons)
            if name and mask >> bit & 1
        )
        return "+".join(held) or "NOOP"


CONSOLES = {
    name: Console(
        name,
        tuple(core["buttons"]),
        tuple(f".{ext}" for ext in core["ext"]),
        core["actions"],
        "overlay" in core,
    )
    for name, core in stable_retro.data.EMU_INFO.items()
}


def missing_core(what: object) -> InputError:
    return InputError(
        f"stable-retro is installed without its emulator's files ({what}). Reinstall it: "
        "pip install --force-reinstall --no-deps stable-retro"
    )


def console_named(name: str) -> Console | None:
    if not CONSOLES:
        raise missing_core(stable_retro.core_path())
    return CONSOLES.get(_ALIASES.get(name, name))
