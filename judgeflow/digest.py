"""The one hash behind versions, their parts and the ids of stored records."""

import hashlib
import json


def digest(value: object, length: int = 12) -> str:
    """Hash a JSON value. Key order is ignored, so pass text where order must count."""
    canonical = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()[:length]
