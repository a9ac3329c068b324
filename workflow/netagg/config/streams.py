"""Random streams named by what they are for, so that no draw depends on order or job layout."""

import hashlib
import json
from typing import Any


def stream_seed(*names: Any) -> int:
    """A 128-bit seed from the study's seed and whatever else the draw depends on."""
    return int.from_bytes(hashlib.sha256(json.dumps(names).encode()).digest()[:16])
