"""Users' titles as names that are safe in a path, and so in a wildcard."""

import re
import zlib


def slug(title: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", title.lower()).strip("-")[:40]


def distinct_slug(title: str) -> str:
    """As `slug`, with a checksum added if that changed the title, so that no two titles meet."""
    return title if slug(title) == title else f"{slug(title)}-{zlib.crc32(title.encode()):08x}"
