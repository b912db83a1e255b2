"""Draws a character in a pose: rounded, lit limbs on a skeleton, one outlined part over another."""

from math import sqrt

import numpy as np

from .characters import LETTERS, Character, Stretch
from .palettes import ACCENT, HAIR, OUTLINE, SKIN, WHITE
from .poses import Limb, Pose
from .raster import Array, Grid, Point, outlined, rim

ANCHOR = (64, 104)
GRID = Grid(128, 112, ANCHOR, up=True)
LIGHT = (0.35, 0.6, 0.72)  # From ahead, above and the viewer's side.


def _step(start: Point, direction: Point, length: float) -> Point:
    return start[0] + direction[0] * length, start[1] + direction[1] * length


def _between(start: Point, end: Point, share: float) -> Point:
    return _step(start, (end[0] - start[0], end[1] - start[1]), share)


def _heading(start: Point, end: Point) -> Point:
    x, y = end[0] - start[0], end[1] - start[1]
    length = sqrt(x * x + y * y)
    return x / length, y / length


class Part:
    """Tapered rods that merge into one surface; the nearest shows, which leaves creases."""

    def __init__(self) -> None:
        self.depth = np.full(GRID.x.shape, -np.inf)
        self.light = np.zeros(GRID.x.shape)
        self.material = GRID.blank()

    def rod(
        self, start: Point, end: Point, radii: Point, material: int, raised: float = 0
    ) -> "Part":
        along, x, y = GRID.offsets(start, end)
        radius = radii[0] + (radii[1] - radii[0]) * along
        square = radius * radius - x * x - y * y
        z = np.sqrt(np.maximum(square, 0))
        shows = (square > 0) & (z + raised > self.depth)
        self.depth[shows] = (z + raised)[shows]
        self.light[shows] = ((x * LIGHT[0] + y * LIGHT[1] + z * LIGHT[2]) / radius)[shows]
        self.material[shows] = material
        return self

    def ball(self, centre: Point, radius: float, material: int, raised: float = 0) -> "Part":
        return self.rod(centre, centre, (radius, radius), material, raised)

    def paint(self, image: Array, joint: Point | None = None) -> None:
        """Paints over the image with an outline, left open at the joint that it grows from."""
        mask = self.material > 0
        edge = rim(mask) & (image > 0)
        if joint:
            edge &= ~GRID.ellipse(*joint, 7, 7)
        image[edge] = OUTLINE
        image[mask] = (self.material + (self.light < 0.76) + (self.light < 0.33))[mask]


def _limb(root: Point, limb: Limb, stretches: tuple[Stretch, ...]) -> Part:
    def place(at: float) -> Point:
        return _between(root, limb[:2], at) if at <= 1 else _between(limb[:2], limb[2:], at - 1)

    part = Part()
    for start, end, first, last, material in stretches:
        part.rod(place(start), place(end), (first, last), material)
    return part


def _arm(image: Array, who: Character, shoulder: Point, limb: Limb) -> None:
    _limb(shoulder, limb, who.arm).paint(image)
    hand, (radius, material) = limb[2:], who.hand
    x, y = _heading(limb[:2], hand)
    thumb = _step(_step(hand, (-y, x), radius * 0.55), (x, y), -1)
    fist = Part().ball(hand, radius, material).ball(thumb, radius * 0.55, material, 2)
    fist.paint(image, _step(hand, (x, y), -8))


def _leg(image: Array, who: Character, hip: Point, limb: Limb) -> None:
    ankle, (radius, material) = limb[2:], who.foot
    x, y = _heading(limb[:2], ankle)
    if ankle[1] <= 4:
        heel, toe = (ankle[0] - 1, radius), (ankle[0] + 6, radius - 0.8)
    else:
        heel, toe = ankle, _step(ankle, (x - y * 0.7, y + x * 0.7), 4.8)
    leg = _limb(hip, limb, who.leg).rod(heel, toe, (radius, radius - 0.6), material, 0.5)
    leg.paint(image, _step(hip, _heading(hip, limb[:2]), -3))


def _trunk(who: Character, pose: Pose, up: Point, forward: Point) -> Part:
    hips, waist, chest = who.trunk
    middle, breast = _between(pose.hip, pose.neck, 0.33), _step(pose.neck, up, -chest * 0.85)
    part = Part().rod(pose.hip, middle, (hips, waist), SKIN)
    part.rod(middle, breast, (waist, chest), SKIN).ball(pose.neck, chest * 0.42, SKIN)
    for side in (-0.2, 0.55):
        part.ball(_step(breast, forward, chest * side), chest * 0.55, SKIN, chest * 0.5)
    x, y = GRID.x - pose.hip[0], GRID.y - pose.hip[1]
    length = (pose.neck[0] - pose.hip[0]) * up[0] + (pose.neck[1] - pose.hip[1]) * up[1]
    dress = who.dress(x * forward[0] + y * forward[1], (x * up[0] + y * up[1]) / length)
    part.material = np.where(part.material > 0, dress, 0)
    return part


def _streamer(start: Point, wind: Point, radii: tuple[float, ...], material: int) -> Part:
    part = Part()
    for i, sway in enumerate((-0.25, 0.35, -0.3, 0.3)[: len(radii) - 1]):
        end = _step(_step(start, wind, 1), (-wind[1], wind[0]), sway)
        part.rod(start, end, (radii[i], radii[i + 1]), material)
        start = end
    return part


def head(who: Character, hurt: bool = False) -> Array:
    """The head with its outline. A hurt one has its eyes shut."""
    colours = {".": 0, "#": OUTLINE, "w": SKIN + 2 if hurt else WHITE}
    for letters, ramp in LETTERS.items():
        colours |= {letter: ramp + tone for tone, letter in enumerate(letters)}
    image = np.array([[colours[letter] for letter in row] for row in who.head.split()], np.uint8)
    return outlined(np.pad(image, 1), OUTLINE)


def _head(image: Array, who: Character, centre: Point, up: Point, hurt: bool) -> None:
    # Pixel art survives only quarter turns.
    turns = (0 if up[1] > 0 else 2) if abs(up[1]) > abs(up[0]) else (1 if up[0] < 0 else 3)
    face = np.rot90(head(who, hurt), turns)
    height, width = face.shape
    left, top = (
        ANCHOR[0] + round(centre[0]) - width // 2,
        ANCHOR[1] - round(centre[1]) - height // 2,
    )
    np.copyto(image[top : top + height, left : left + width], face, where=face > 0)


def figure(who: Character, pose: Pose) -> Array:
    """The character facing right, with the point between the feet at ANCHOR."""
    up = _heading(pose.hip, pose.neck)
    forward = (up[1], -up[0])
    collar = _step(pose.neck, up, -5)
    face = _step(_step(pose.neck, up, 7.5), forward, 1)
    image = GRID.blank()
    if who.scarf:
        _streamer(_step(pose.neck, forward, -4), pose.wind, (2, 2.6, 3, 2.6, 1), ACCENT).paint(
            image
        )
    if who.braid:
        knot = _step(_step(face, up, 5), forward, -8)
        _streamer(knot, pose.wind, (2.2, 3.4, 3, 2.2, 0.8), HAIR).paint(image)
    _arm(image, who, _step(collar, forward, who.shoulders * pose.twist), pose.lead_arm)
    _leg(image, who, _step(pose.hip, forward, 3), pose.lead_leg)
    _trunk(who, pose, up, forward).paint(image, _step(_step(pose.hip, up, -5), forward, 4))
    _leg(image, who, _step(_step(pose.hip, forward, -3), up, -3), pose.rear_leg)
    if who.scarf:
        ends = _step(_step(pose.neck, up, 1), forward, -4), _step(collar, up, 4)
        Part().rod(ends[0], _step(ends[1], forward, 4), (3, 3), ACCENT).paint(image)
    _head(image, who, face, up, pose.hurt)
    _arm(image, who, _step(collar, forward, -who.shoulders * pose.twist), pose.rear_arm)
    # The head brings its own outline, which must not get a second.
    image[rim(image > OUTLINE) & (image == 0)] = OUTLINE
    return image[:, ::-1] if pose.mirrored else image
