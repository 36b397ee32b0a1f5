"""Small copies of an example's pictures, so that a run folder needs no dataset to be shown."""

import hashlib
import io

_LONGEST_SIDE = 480
_QUALITY = 60


def thumbnail_name(picture: bytes) -> str:
    return hashlib.sha256(picture).hexdigest()[:20] + ".jpg"


def make_thumbnail(picture: bytes) -> bytes | None:
    """None for a picture that cannot be decoded, which costs the report a picture and the run nothing."""
    from PIL import Image

    try:
        with Image.open(io.BytesIO(picture)) as original:
            small = max(original.size) <= _LONGEST_SIDE
            image = original if original.mode in ("L", "RGB") else original.convert("RGB")
            image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE), Image.Resampling.HAMMING, reducing_gap=1.0)
            image.save(content := io.BytesIO(), "JPEG", quality=90 if small else _QUALITY)
    except (OSError, ValueError, Image.DecompressionBombError, Image.DecompressionBombWarning):
        return None
    return content.getvalue()
