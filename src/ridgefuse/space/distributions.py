"""Distributions written as text, such as "normal(0.02, 0.005)"."""

import re


def split_distribution(text: str) -> tuple[str, list[float]]:
    """The family's name, in lower case and without separators, and its numbers. Else raises ValueError."""
    family, numbers = text.strip().removesuffix(")").split("(")
    return re.sub(r"[-_\s]", "", family).lower(), [float(number) for number in numbers.split(",")]
