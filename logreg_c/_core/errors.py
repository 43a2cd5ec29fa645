"""The error that compiled code raises for bad data."""


class DataError(ValueError):
    """Bad data. `column` is the column of X at fault, if any, so that the facade can name it."""

    def __init__(self, message: str, column: int | None = None) -> None:
        super().__init__(message)
        self.column = column
