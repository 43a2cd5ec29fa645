class Design:
    """X behind one interface. It is never written, so several fits may share a design."""

    n_rows: int
    n_features: int
    n_entries: float
    is_sparse: bool
