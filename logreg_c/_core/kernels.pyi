def instruction_set() -> str:
    """The kernel build in use."""

def instruction_sets() -> list[str]:
    """Every kernel build that this CPU can run, the plainest first."""

def use_instruction_set(name: str) -> None:
    """Switch kernel builds, for tests. Not safe while a fit runs."""
