"""Checking ROMs by their hashes, and importing them into the user's store."""

import difflib
import hashlib
import re
import warnings
import zipfile
import zlib
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from typing import Literal

import numpy as np

from retrorig.errors import InputError, missing_extra
from retrorig.files import MIB, read_bytes, write_bytes
from retrorig.games.catalog import Game, all_games
from retrorig.games.consoles import Console

ROM_LIMIT_BYTES = 128 * MIB
DISC_LIMIT_BYTES = 1024 * MIB
ARCHIVE_LIMIT_BYTES = 4096 * MIB
_HEADER_BYTES = _COPIER_HEADER_BYTES = 512
_SMD_BLOCK_BYTES = 0x4000
_BANK_BYTES = 0x2000
_COPIED_CONSOLES = ("Snes", "PCEngine", "Sms", "GameGear", "GameBoy", "GbColor")
_DISC_EXTENSIONS = (".chd", ".iso", ".scd", ".nds")  # A DS card can be as large as a disc.
_OTHER_EXTENSIONS = {
    ".md": (".gen", ".smd"),
    ".sfc": (".smc", ".swc", ".fig"),
    ".gb": (".gbc",),
    ".gbc": (".gb",),
}
"""What else dumps are called, by the extension that stable-retro wants."""
# What zipfile raises for an archive that is damaged, encrypted or packed in an unknown way.
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError)


@dataclass(frozen=True)
class Outcome:
    file: str
    status: Literal["imported", "present", "skipped"]
    game: str | None = None
    reason: str | None = None
    cause: str | None = None
    """For a file that was skipped, a few words that it shares with others like it."""


class _SkipError(InputError):
    def __init__(self, reason: str, cause: str) -> None:
        super().__init__(reason)
        self.cause = cause


def _skipped(file: object, error: InputError) -> Outcome:
    cause = error.cause if isinstance(error, _SkipError) else "empty or unreadable"
    return Outcome(str(file), "skipped", reason=str(error), cause=cause)


def _limit_of(name: str) -> int:
    return DISC_LIMIT_BYTES if name.lower().endswith(_DISC_EXTENSIONS) else ROM_LIMIT_BYTES


def read_rom(path: Path) -> bytes:
    """Read a cartridge's dump or a disc's image, each up to its own limit."""
    return read_bytes(path, _limit_of(path.name))


def rom_hash(data: bytes) -> str:
    """The SHA-1 as stable-retro lists it, which leaves out an NES header."""
    return hashlib.sha1(data[16:] if data.startswith(b"NES\x1a") else data).hexdigest()


def _dump_hashes(data: bytes) -> set[str]:
    """Return each SHA-1 that a rom.sha may list for this file: with its header, or without."""
    return {rom_hash(data), hashlib.sha1(data).hexdigest(), rom_hash(_without_copier_header(data))}


def _has_copier_header(size: int) -> bool:
    return size % _BANK_BYTES == _COPIER_HEADER_BYTES < size


def _without_copier_header(data: bytes) -> bytes:
    return data[_COPIER_HEADER_BYTES:] if _has_copier_header(len(data)) else data


def _is_listed(data: bytes, game: Game) -> bool:
    return rom_hash(data) in game.hashes or not _dump_hashes(data).isdisjoint(game.hashes)


def rom_facts(path: Path) -> tuple[str, bytes]:
    """A ROM's hash, and its header."""
    rom = read_rom(path)
    return rom_hash(rom), rom[:_HEADER_BYTES]


def game_facts(game: Game) -> tuple[str | None, bytes]:
    """Those of its ROM; without one, the hash that its integration expects."""
    return rom_facts(game.rom) if game.rom else (next(iter(game.hashes), None), b"")


def checked_rom(game: Game) -> Path:
    """The game's ROM, if it is there and is the one that the integration was made for."""
    rom = game.rom
    wanted = " or ".join(game.hashes)
    if rom is None:
        console = game.console  # Without its core, no ROM would help.
        fix = "Import your own copy: retrorig roms import PATH"
        if game.custom_folder:
            fix = f"Put your copy at {game.custom_folder / game.rom_name}"
        elif console.name == "Atari2600":
            fix += _from_ale(game)
        raise InputError(f"{game.name} has no ROM{f' (SHA-1 {wanted})' if wanted else ''}.\n{fix}")
    if wanted and not _is_listed(data := read_rom(rom), game):
        found = rom_hash(data) + " without its header" * data.startswith(b"NES\x1a")
        raise InputError(
            f"{rom} has SHA-1 {found}, but {game.name} needs {wanted}. Replace it or, if it is "
            "a changed version on purpose, add its hash to a rom.sha file beside it."
        )
    return rom


def _from_ale(game: Game) -> str:
    """Say what ale-py has for an Atari game that lacks its ROM."""
    if not find_spec("ale_py"):
        return "\nMany Atari games come with ale-py: pip install 'retrorig[atari]'"
    for path in atari_roms():
        if _letters(path.stem) == _letters(game.name.rpartition("-")[0]):
            fits = rom_facts(path)[0] in game.hashes
            has = "this ROM: retrorig roms import --atari" if fits else "another dump of it."
            ale_id = f"ALE/{path.stem.title().replace('_', '')}-v5"
            return f"\nale-py has {has}\nIts own environment needs no import: --game {ale_id}"
    return ""


def atari_roms() -> list[Path]:
    package = find_spec("ale_py")
    if package is None or package.origin is None:
        raise missing_extra("--atari", "atari")
    return sorted(Path(package.origin).parent.glob("roms/*.bin"))


def import_roms(paths: Iterable[Path]) -> Iterator[Outcome]:
    """Import what is recognised among files, folders and zips; one outcome per file."""
    importer = _Importer()
    for path in paths:
        files = sorted(p for p in path.rglob("*") if not p.is_dir()) if path.is_dir() else [path]
        if not files:
            yield _skipped(path, InputError("The folder is empty."))
        for file in files:
            try:
                yield from importer.file(file)
            except InputError as error:
                yield _skipped(file, error)


def _is_sound(rom: bytes, game: Game) -> bool:
    """An NES ROM's hash leaves out its header, which at least has to give the right sizes."""
    if game.console.name == "Nes":
        signature, (program, graphics, flags) = rom[:4], rom.ljust(7)[4:7]
        size = 16 + 512 * bool(flags & 4) + 0x4000 * program + 0x2000 * graphics
        if signature != b"NES\x1a" or size != len(rom):
            return False
    return not game.hashes or _is_listed(rom, game)


def read_dump(path: Path, console: Console) -> bytes:
    """An unknown game's ROM as its core takes it, from a file or a zip."""
    data = read_bytes(path, _limit_of(console.extensions[0]))
    if data.startswith(b"PK\3\4") and ".zip" not in console.extensions:
        try:
            with zipfile.ZipFile(BytesIO(data)) as archive:
                data = _unpack(archive, _likeliest_rom(archive, console, path))
        except ZIP_ERRORS as error:
            raise InputError(f"{path} cannot be unpacked ({error}). Unpack it by hand.") from None
    if not data:
        raise InputError(f"{path} is empty. Get a whole copy.")
    if console.name in _COPIED_CONSOLES:
        return _without_copier_header(data)
    return next((rom for rom in _layouts(data, ()) if b"SEGA" in rom[0x100:0x110]), data)


def _likeliest_rom(archive: zipfile.ZipFile, console: Console, path: Path) -> zipfile.ZipInfo:
    """Choose among a zip's files by their extensions, and only then by their sizes."""
    extensions = (*console.extensions, *_OTHER_EXTENSIONS.get(console.extensions[0], ()))

    def fit(member: zipfile.ZipInfo) -> int:
        extension = Path(member.filename).suffix.lower()
        if extension == ".md":  # Markdown has the Genesis's extension.
            with archive.open(member) as file:
                return 2 if b"\0" in file.read(_BANK_BYTES) and extension in extensions else 0
        return 2 if extension in extensions else int(extension in (".bin", ".rom"))

    files = [one for one in archive.infolist() if not Path(one.filename).name.startswith(".")]
    best = max(files, key=lambda one: (fit(one), one.file_size))
    if others := [one.filename for one in files if one is not best and fit(one) == 2]:
        warnings.warn(
            f"{best.filename} is taken from {path}. For {others[0]}, unpack that and name it.",
            stacklevel=1,
        )
    return best


def _store(file: str, rom: bytes, game: Game) -> Outcome:
    """A ROM that is in use is replaced, or hidden, only if it is faulty and the new one is not."""
    target = game.store_folder / game.rom_name
    for path in filter(Path.is_file, (target, game.rom or target)):
        held = read_rom(path)
        if held == rom and path == target:
            return Outcome(file, "present", game.name)
        usable = _is_sound(held, game) or (_is_listed(held, game) and not _is_sound(rom, game))
        if held != rom and usable:
            why = f"It differs from {path}, which is kept. To replace that, delete it first."
            return Outcome(file, "present", game.name, why)
    write_bytes(target, rom)
    return Outcome(file, "imported", game.name)


def _layouts(data: bytes, known: Container[str]) -> Iterator[bytes]:
    """The dump as it is, without a copier's header, and with the SMD interleaving undone."""
    yield data
    headless = data[_COPIER_HEADER_BYTES:]
    yield headless
    for dump in (headless, data):
        if dump[0x80:0x82] in (b"EA", b"SG"):  # Every other letter of the header's "SEGA".
            yield from _deinterleaved(dump, known)


def _deinterleaved(data: bytes, known: Container[str]) -> Iterator[bytes]:
    rom = bytearray(len(data))
    for start in range(0, len(data), _SMD_BLOCK_BYTES):
        block = data[start : start + _SMD_BLOCK_BYTES]
        rom[start + 1 : start + len(block) : 2] = block[: len(block) // 2]
        rom[start : start + len(block) : 2] = block[len(block) // 2 :]
    yield bytes(rom)
    # A ROM that does not fill its last block was padded, by an amount that nothing records.
    shortest = max(len(rom.rstrip(b"\0\xff")), len(rom) - _SMD_BLOCK_BYTES)
    digest = hashlib.sha1(rom[:shortest])
    for length in range(shortest, len(rom)):
        if digest.hexdigest() in known:
            yield bytes(rom[:length])
        digest.update(rom[length : length + 1])


def _letters(title: str) -> str:
    return re.sub(r"\(.*?\)|\[.*?\]|[^a-z0-9]", "", title.lower())


class _Importer:
    def __init__(self) -> None:
        self.games = [game for game in all_games().values() if game.hashes]
        self.by_hash: dict[str, list[Game]] = {}
        for game in self.games:
            for sha in game.hashes:
                self.by_hash.setdefault(sha, []).append(game)
        self.held = {game: rom for game in self.games if (rom := game.rom)}
        for game, rom in self.held.items():  # Its rom.sha may count a header that others lack.
            is_odd = _has_copier_header(rom.stat().st_size) or rom.suffix == ".nes"
            if is_odd and _is_listed(data := read_rom(rom), game):
                for sha in _dump_hashes(data).difference(game.hashes):
                    self.by_hash.setdefault(sha, []).append(game)

    def file(self, path: Path) -> Iterator[Outcome]:
        if not path.is_file() or (path.suffix.lower() != ".zip" and not zipfile.is_zipfile(path)):
            yield from self._rom(str(path), read_rom(path))
            return
        # An arcade game's ROM is the zip itself.
        if path.stat().st_size <= ROM_LIMIT_BYTES:
            whole = read_rom(path)
            if rom_hash(whole) in self.by_hash:
                yield from self._rom(str(path), whole)
                return
        yield from self._archive(str(path), path, nested=False)

    def _archive(self, name: str, source: Path | BytesIO, nested: bool) -> Iterator[Outcome]:
        try:
            archive = zipfile.ZipFile(source)
        except ZIP_ERRORS as error:
            raise InputError(f"The zip cannot be opened ({error}). Get a whole copy.") from None
        with archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            if not members:
                raise InputError("The zip is empty.")
            if sum(member.file_size for member in members) > ARCHIVE_LIMIT_BYTES:
                raise InputError("The zip unpacks to over 4 GiB. Take out the ROMs that you need.")
            for member in members:
                inner = f"{name}/{member.filename}"
                try:
                    data = _unpack(archive, member)
                    if inner.lower().endswith(".zip") and not nested:
                        yield from self._archive(inner, BytesIO(data), nested=True)
                    else:
                        yield from self._rom(inner, data)
                except InputError as error:
                    yield _skipped(inner, error)

    def _rom(self, name: str, data: bytes) -> Iterator[Outcome]:
        if not data:
            raise InputError("The file is empty.")
        for rom in _layouts(data, self.by_hash):
            hashes = dict.fromkeys([rom_hash(rom), hashlib.sha1(rom).hexdigest()])
            found = (game for sha in hashes for game in self.by_hash.get(sha, ()))
            if games := list(dict.fromkeys(found)):
                if not any(game.core for game in games):
                    why = f"It is {games[0].name}, whose core stable-retro lacks on this system."
                    raise _SkipError(why, "for a missing core")
                yield from (_store(name, rom, game) for game in games if game.core)
                return
        reason = f"No known game has its SHA-1, {rom_hash(data)}."
        if name.lower().endswith((".7z", ".rar", ".gz")):
            raise _SkipError(
                "Only zip archives are opened. Unpack it first.", "packed otherwise than as a zip"
            )
        if guess := self._guess(Path(name), data):
            reason += (
                f" It looks like {guess.name}, which needs {' or '.join(guess.hashes)}: "
                "this may be another region or revision, or a damaged dump."
            )
        raise _SkipError(
            reason, "like a known game but another dump" if guess else "of no known game"
        )

    def _guess(self, path: Path, data: bytes) -> Game | None:
        """The game that an unknown dump was probably meant to be."""
        for game, rom in self.held.items():
            if rom.stat().st_size == len(data):
                same = np.fromfile(rom, np.uint8) == np.frombuffer(data, np.uint8)
                if same.mean() > 0.99:
                    return game
        titles = [path.stem, path.parent.name]
        extension = path.suffix.lower()
        if b"SEGA" in data[0x100:0x110]:
            titles.append(data[0x150:0x180].decode("latin-1"))
            extension = ".md"
        elif extension == ".bin":
            extension = ".a26"
        extensions = {extension, *(k for k, v in _OTHER_EXTENSIONS.items() if extension in v)}
        names = {
            _letters(game.name.rpartition("-")[0]): game
            for game in self.games
            if game.core and extensions & set(game.core.extensions)
        }
        for title in titles:
            if near := difflib.get_close_matches(_letters(title), names, 1, cutoff=0.8):
                return names[near[0]]
        return None


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.file_size > (limit := _limit_of(member.filename)):
        raise InputError(f"It is over the limit of {limit // MIB} MiB for a ROM.")
    try:
        with archive.open(member) as file:
            return file.read(member.file_size)
    except ZIP_ERRORS as error:
        raise InputError(f"It cannot be unpacked ({error}). Unpack it by hand.") from None
