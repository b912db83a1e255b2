"""Where the joints are in each pose of view.h, in pixels forward of and above the anchor."""

from dataclasses import dataclass, replace

from .raster import Point

Limb = tuple[float, float, float, float]  # The elbow and the hand, or the knee and the ankle.


@dataclass(frozen=True)
class Pose:
    hip: Point
    neck: Point
    lead_arm: Limb  # The lead side is the one away from the viewer.
    rear_arm: Limb
    lead_leg: Limb
    rear_leg: Limb
    twist: float = 1  # 1 has the lead shoulder forward, -1 the rear one.
    wind: Point = (-3, -5)  # Where a scarf or a braid goes, in each third of its length.
    hurt: bool = False
    mirrored: bool = False


GUARD = (15, 48, 22, 57), (-10, 46, 2, 50)
STANCE = (11, 22, 11, 4), (-8, 21, -15, 4)
LUNGE = (19, 22, 18, 4), (-6, 19, -19, 4)
SQUAT = (14, 19, 11, 4), (2, 13, -12, 4)
LOW_GUARD = (16, 25, 22, 33), (-7, 22, 5, 25)
TUCKED = (14, 26, 9, 9), (8, 20, -3, 7)
STREAMING, RISING, FALLING = (-7, -1), (-2, -6), (-5, 3)

# fmt: off
_SPIN = Pose((2, 42), (-3, 66), (11, 58, 18, 66), (-19, 59, -28, 54), (23, 45, 41, 46),
             (7, 25, -7, 16), wind=STREAMING)

POSES = {
    "IDLE_1": Pose((-1, 37), (1, 62), *GUARD, *STANCE),
    "IDLE_2": Pose((-1, 35), (2, 60), (15, 46, 23, 54), (-10, 44, 3, 47), (12, 21, 11, 4),
                   (-7, 20, -15, 4), wind=(-4, -4)),
    "WALK_1": Pose((0, 37), (2, 62), *GUARD, (12, 22, 15, 4), (-7, 21, -16, 4), wind=(-5, -4)),
    "WALK_2": Pose((0, 38), (2, 63), *GUARD, (8, 22, 7, 4), (1, 22, -10, 8), wind=(-4, -5)),
    "WALK_3": Pose((0, 39), (2, 64), *GUARD, (8, 23, 4, 4), (-1, 22, -5, 4), wind=(-5, -3)),
    "WALK_4": Pose((0, 38), (2, 63), *GUARD, (14, 26, 12, 9), (-4, 21, -11, 4), wind=(-4, -5)),
    "CROUCH": Pose((-5, 14), (2, 35), *LOW_GUARD, *SQUAT),
    "JUMP": Pose((0, 38), (1, 63), (16, 55, 20, 66), (-13, 50, -6, 42), (15, 33, 9, 16),
                 (-2, 21, -7, 6), wind=RISING),
    "TUCK": Pose((-6, 18), (1, 39), (14, 31, 19, 24), (-6, 26, 7, 25), *TUCKED, wind=FALLING),
    "BLOCK_HIGH": Pose((-3, 36), (-5, 60), (11, 54, 12, 70), (5, 49, 8, 63), *STANCE, twist=0.4),
    "BLOCK_LOW": Pose((-6, 14), (-3, 35), (13, 27, 14, 43), (7, 23, 10, 36), *SQUAT, twist=0.4),
    "PUNCH_READY": Pose((-2, 36), (-2, 61), (12, 50, 16, 59), (-18, 50, -7, 52), *STANCE),
    "PUNCH_LIGHT": Pose((0, 37), (4, 62), (21, 60, 32, 62), (-7, 47, 5, 52), *STANCE),
    "PUNCH_HEAVY": Pose((5, 35), (14, 59), (0, 47, 8, 44), (30, 58, 42, 60), *LUNGE, twist=-0.6,
                        wind=STREAMING),
    "KICK_READY": Pose((-1, 39), (-4, 63), (11, 54, 16, 62), (-15, 49, -4, 50), (17, 41, 13, 24),
                       (-3, 21, -6, 4)),
    "KICK_LIGHT": Pose((1, 39), (-5, 63), (10, 53, 15, 61), (-16, 49, -5, 50), (19, 37, 34, 31),
                       (-2, 21, -6, 4)),
    "KICK_HEAVY": Pose((9, 41), (-7, 60), (5, 60, 13, 66), (-20, 47, -18, 35), (28, 49, 45, 55),
                       (4, 22, 0, 4), wind=(-6, -3)),
    "LOW_READY": Pose((-6, 14), (-1, 35), (12, 25, 16, 33), (-16, 25, -5, 25), *SQUAT),
    "LOW_PUNCH": Pose((-3, 14), (6, 35), (23, 34, 34, 36), (-4, 22, 8, 25), *SQUAT),
    "LOW_KICK": Pose((0, 13), (-6, 35), (9, 26, 15, 33), (-17, 21, -17, 8), (20, 11, 37, 6),
                     (5, 15, -8, 4)),
    "SWEEP": Pose((9, 11), (-7, 29), (7, 27, 15, 31), (-16, 16, -17, 4), (29, 9, 47, 6),
                  (9, 13, -5, 4), wind=STREAMING),
    "AIR_PUNCH": Pose((-7, 21), (7, 40), (-4, 35, -12, 31), (20, 31, 31, 25), (8, 16, -3, 6),
                      (-6, 7, -20, 10), twist=-0.6, wind=FALLING),
    "AIR_KICK": Pose((1, 22), (-7, 43), (9, 37, 15, 43), (-20, 33, -12, 26), (19, 16, 35, 10),
                     (10, 13, -6, 7), wind=FALLING),
    "GRAB": Pose((1, 36), (7, 60), (19, 54, 27, 57), (13, 47, 26, 48), *LUNGE, twist=0.3),
    "LIFT": Pose((0, 36), (-2, 61), (15, 68, 13, 83), (-16, 68, -10, 83), (13, 21, 14, 4),
                 (-11, 21, -15, 4)),
    "CAST_READY": Pose((-4, 34), (-6, 58), (9, 53, 18, 58), (-21, 48, -16, 38), (10, 21, 14, 4),
                       (-11, 20, -18, 4)),
    "CAST": Pose((3, 33), (9, 57), (22, 51, 32, 50), (-10, 53, -21, 59), *LUNGE, wind=STREAMING),
    "UPPERCUT": Pose((2, 39), (5, 64), (18, 74, 20, 88), (-9, 50, -13, 39), (17, 35, 11, 19),
                     (0, 22, -4, 6), wind=RISING),
    "SPIN_1": _SPIN,
    "SPIN_2": replace(_SPIN, lead_leg=(19, 44, 27, 38), mirrored=True),
    "FLIP_1": Pose((6, 42), (-17, 35), (-10, 51, -1, 56), (-16, 19, -6, 13), (21, 54, 35, 64),
                   (18, 29, 12, 13), wind=RISING),
    "FLIP_2": Pose((0, 46), (2, 22), (-13, 26, -20, 35), (17, 28, 22, 38), (-15, 57, -28, 66),
                   (4, 63, 19, 68), wind=(6, -1)),
    "RUSH": Pose((7, 32), (21, 53), (33, 49, 42, 52), (6, 43, 17, 40), (22, 21, 19, 4),
                 (-7, 20, -22, 9), wind=(-7, 1)),
    "HURT_HIGH": Pose((-1, 37), (-11, 60), (7, 54, 16, 50), (-20, 46, -13, 37), (11, 23, 14, 5),
                      (-6, 20, -14, 4), wind=(-4, 1), hurt=True),
    "HURT_LOW": Pose((-9, 15), (-8, 36), (7, 27, 14, 21), (-14, 22, -2, 19), *SQUAT,
                     wind=FALLING, hurt=True),
    "FALL": Pose((3, 20), (-19, 29), (-8, 42, 2, 48), (-20, 14, -10, 7), (19, 31, 33, 24),
                 (19, 18, 30, 8), wind=(-2, -4), hurt=True),
    "DOWN": Pose((2, 7), (-22, 8), (-11, 16, -2, 15), (-14, 3, -2, 2), (17, 17, 29, 6),
                 (19, 6, 35, 6), twist=0.5, wind=(-6, -1), hurt=True),
    "WIN_1": Pose((0, 39), (0, 64), (18, 59, 17, 72), (-18, 51, -9, 42), (8, 22, 10, 4),
                  (-7, 22, -11, 4), wind=(-6, -3)),
    "WIN_2": Pose((0, 39), (0, 64), (15, 74, 16, 88), (-18, 51, -9, 42), (8, 22, 10, 4),
                  (-7, 22, -11, 4), wind=STREAMING),
}
# fmt: on
