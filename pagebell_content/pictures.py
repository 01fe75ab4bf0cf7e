"""Compare two screenshots, and mark where they differ."""

import io

from msgspec import Struct
from PIL import Image, ImageChops, ImageDraw

Box = tuple[int, int, int, int]

SHADE = 24
"""A pixel has changed when one of its colours moves by more than this, of 255. Less is smoothing."""
CELL = 24
MAX_BOXES = 30
MARGIN = 160
MAX_SHOWN_HEIGHT = 2400
MAX_PIXELS = 40_000_000


class PictureDifference(Struct, frozen=True):
    pixels: int
    total: int
    boxes: tuple[Box, ...]


def compare(old: bytes, new: bytes) -> PictureDifference:
    """Find the pixels that differ. Those that only the larger picture has count unless they are white."""
    before, after = _same_size(old, new)
    red, green, blue = ImageChops.difference(before, after).split()
    changed = ImageChops.lighter(ImageChops.lighter(red, green), blue).point(lambda gap: 255 * (gap > SHADE))
    return PictureDifference(changed.histogram()[255], changed.width * changed.height, _boxes(changed))


def marked(old: bytes, new: bytes) -> tuple[bytes, bytes]:
    """Return JPEGs of the part around the changes, before and after, with each changed area outlined."""
    boxes = compare(old, new).boxes
    top = max(boxes[0][1] - MARGIN, 0) if boxes else 0
    bottom = min(boxes[-1][3] + MARGIN if boxes else MAX_SHOWN_HEIGHT, top + MAX_SHOWN_HEIGHT)
    before, after = (_outlined(picture, boxes, top, bottom) for picture in _same_size(old, new))
    return before, after


def _same_size(*pictures: bytes) -> list[Image.Image]:
    opened = [Image.open(io.BytesIO(picture), formats=["PNG"]) for picture in pictures]
    size = (max(each.width for each in opened), max(each.height for each in opened))
    if size[0] * size[1] > MAX_PIXELS:
        raise ValueError("the screenshot is too large to compare")
    canvases = [Image.new("RGB", size, "white") for _ in opened]
    for canvas, each in zip(canvases, opened, strict=True):
        canvas.paste(each.convert("RGB"))
    return canvases


def _boxes(changed: Image.Image) -> tuple[Box, ...]:
    """Return one box for each run of horizontal strips that hold a change."""
    boxes: list[Box] = []
    for y in range(0, changed.height, CELL):
        if (found := changed.crop((0, y, changed.width, y + CELL)).getbbox()) is None:
            continue
        box = (found[0], y + found[1], found[2], y + found[3])
        if boxes and (box[1] - boxes[-1][3] < CELL or len(boxes) == MAX_BOXES):
            last = boxes.pop()
            box = (min(last[0], box[0]), last[1], max(last[2], box[2]), box[3])
        boxes.append(box)
    return tuple(boxes)


def _outlined(picture: Image.Image, boxes: tuple[Box, ...], top: int, bottom: int) -> bytes:
    pen, right_edge, lower_edge = ImageDraw.Draw(picture), picture.width - 1, picture.height - 1
    for left, upper, right, lower in boxes:
        frame = (max(left - 8, 0), max(upper - 8, 0), min(right + 8, right_edge), min(lower + 8, lower_edge))
        pen.rectangle(frame, outline="#e5007d", width=4)
    file = io.BytesIO()
    picture.crop((0, top, picture.width, min(bottom, picture.height))).save(file, "JPEG", quality=80)
    return file.getvalue()
