"""Compare two screenshots, and mark where they differ."""

import io

from msgspec import Struct
from PIL import Image, ImageChops, ImageDraw

Box = tuple[int, int, int, int]
Band = tuple[int, int]

SHADE = 24
"""A pixel has changed when one of its colours moves by more than this, of 255. Less is smoothing."""
CELL = 24
MAX_BOXES = 30
MARGIN = 160
WHOLE_HEIGHT = 2400
"""Changes that lie within this height are shown in one piece. Otherwise what is between them is left out."""
GAP_HEIGHT = 56
MAX_JPEG_SIDE = 65_000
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
    """Return JPEGs of the parts around all the changes, before and after, with each changed area outlined."""
    boxes, pictures = compare(old, new).boxes, _same_size(old, new)
    bands = _bands(boxes, pictures[0].height)
    before, after = (_jpeg(_stacked(_outlined(picture, boxes), bands)) for picture in pictures)
    return before, after


def _bands(boxes: tuple[Box, ...], height: int) -> list[Band]:
    """Return the top and the bottom of each part to show. Without a change, it is the whole picture."""
    bands: list[Band] = []
    for _, upper, _, lower in boxes:
        top, bottom = max(upper - MARGIN, 0), min(lower + MARGIN, height)
        if bands and top - bands[-1][1] <= MARGIN:
            top = bands.pop()[0]
        bands.append((top, bottom))
    whole = (bands[0][0], bands[-1][1]) if bands else (0, height)
    return bands if bands and whole[1] - whole[0] > WHOLE_HEIGHT else [whole]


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


def _outlined(picture: Image.Image, boxes: tuple[Box, ...]) -> Image.Image:
    pen, right_edge, lower_edge = ImageDraw.Draw(picture), picture.width - 1, picture.height - 1
    for left, upper, right, lower in boxes:
        frame = (max(left - 8, 0), max(upper - 8, 0), min(right + 8, right_edge), min(lower + 8, lower_edge))
        pen.rectangle(frame, outline="#e5007d", width=4)
    return picture


def _stacked(picture: Image.Image, bands: list[Band]) -> Image.Image:
    """Put the bands below each other, with a bar between them that says how much is left out."""
    height = sum(bottom - top + GAP_HEIGHT for top, bottom in bands) - GAP_HEIGHT
    stack, y = Image.new("RGB", (picture.width, height), "#3c4350"), 0
    for index, (top, bottom) in enumerate(bands):
        if index:
            words = f"{top - bands[index - 1][1]:,} px without a change"
            middle = (picture.width // 2, y - GAP_HEIGHT // 2)
            ImageDraw.Draw(stack).text(middle, words, "white", anchor="mm", font_size=28)
        stack.paste(picture.crop((0, top, picture.width, bottom)), (0, y))
        y += bottom - top + GAP_HEIGHT
    return stack


def _jpeg(picture: Image.Image) -> bytes:
    file = io.BytesIO()
    picture.thumbnail((MAX_JPEG_SIDE, MAX_JPEG_SIDE))
    picture.save(file, "JPEG", quality=80)
    return file.getvalue()
