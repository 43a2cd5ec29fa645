class Buffer:
    """A flat float64 array that owns a copy of these bytes."""

    def __init__(self, content: bytes = b"") -> None: ...
