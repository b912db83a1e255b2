"""Small pictures of what workers show and what the network sees, for the page."""

import base64
import math

import cv2
import numpy as np

from retrorig.observations import Parts, Shapes

_QUALITY = [cv2.IMWRITE_JPEG_QUALITY, 88]
_MOST_LOSSLESS_PIXELS = 2**11


def is_rgb(screen: np.ndarray) -> bool:
    """Tell whether a screen can be encoded. The user's environment may draw anything."""
    return screen.dtype == np.uint8 and screen.shape[2:] == (3,) and screen.size > 0


def data_url(picture: np.ndarray) -> str:
    """Encode a uint8 picture, grey (height, width) or RGB (height, width, 3)."""
    if picture.ndim == 3:
        picture = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    if picture.size <= _MOST_LOSSLESS_PIXELS:
        kind = "png"
        encoded = cv2.imencode(".png", picture)[1]
    else:
        kind = "jpeg"
        encoded = cv2.imencode(".jpg", picture, _QUALITY)[1]
    return f"data:image/{kind};base64,{base64.b64encode(encoded.tobytes()).decode()}"


def newest_picture(obs: Parts, shapes: Shapes, frame_stack: int) -> np.ndarray:
    """Draw the newest frame of an observation. A vector becomes a square of grey cells."""
    name = max(shapes, key=lambda name: len(shapes[name]))
    frame = obs[name][-(shapes[name][0] // max(1, frame_stack)) :]
    if frame.dtype != np.uint8:
        frame = np.nan_to_num(frame, posinf=0, neginf=0)
        frame = (255 * (frame - frame.min()) / (np.ptp(frame) or 1)).astype(np.uint8)
    if frame.ndim == 1:
        side = math.ceil(math.sqrt(len(frame)))
        return np.pad(frame, (0, -len(frame) % side)).reshape(-1, side)
    return np.ascontiguousarray(frame.transpose(1, 2, 0) if len(frame) == 3 else frame[-1])
