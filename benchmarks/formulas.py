"""The formulas that the benchmarks sample. All their data is synthetic."""

import numpy as np

from ridgefuse.records import Array
from ridgefuse.space.functions import FUNCTIONS, Formula


def _otl_circuit(*inputs: Array) -> Array:
    rb1, rb2, rf, rc1, rc2, beta = inputs
    base = 12 * rb2 / (rb1 + rb2)
    gain = beta * (rc2 + 9)
    return ((base + 0.74) * gain + 11.35 * rf + 0.74 * rf * gain / rc1) / (gain + rf)


def _wing_weight(*inputs: Array) -> Array:
    area, fuel, aspect, sweep, pressure, taper, thickness, load, gross, paint = inputs
    cosine = np.cos(sweep * np.pi / 180)
    shape = (aspect / cosine**2) ** 0.6 * taper**0.04 * (100 * thickness / cosine) ** -0.3
    return (
        0.036 * area**0.758 * fuel**0.0035 * pressure**0.006 * shape * (load * gross) ** 0.49 + area * paint
    )


def _cantilever(*inputs: Array) -> Array:
    length, width, height, modulus, sideways, downward = inputs
    bending = np.sqrt((downward / height**2) ** 2 + (sideways / width**2) ** 2)
    return 4 * length**3 / (modulus * width * height) * bending


def _tilted_peak(*inputs: Array) -> Array:
    """A peak whose axes lie across the inputs', on a twisted floor."""
    a, b, c, d, e = inputs
    across = 0.9 * (a + 0.6 * b - 0.2) ** 2 + 0.7 * (c - 0.5 * d + 0.1) ** 2
    along = 0.25 * (b - 0.3) ** 2 + 0.25 * (d + 0.2) ** 2 + 0.2 * (e - 0.4 * a) ** 2
    return 2 * np.exp(-across - along) + 0.4 * a * c - 0.2 * b * e - 0.9


def _bent_valley(*inputs: Array) -> Array:
    """A valley whose floor moves with products of the inputs, and whose walls level off."""
    a, b, c, d, e, f = inputs
    first = a - 0.5 * b * c + 0.4 * d - 0.2
    second = np.sin(0.9 * b - 0.7 * e + 0.3) + 0.3 * a * f
    bowl = (b - 0.1) ** 2 + (c + 0.3) ** 2 + (d - 0.2) ** 2 + (f + 0.1) ** 2
    return 2 * np.sqrt(1 + first**2) + 0.8 * second**2 + 0.1 * bowl - 2.8


ENGINEERING = {
    **{name: FUNCTIONS[name] for name in ("piston", "ebola", "borehole")},
    "OTL circuit": Formula(
        _otl_circuit,
        {
            "Rb1": (50, 150),
            "Rb2": (25, 70),
            "Rf": (0.5, 3),
            "Rc1": (1.2, 2.5),
            "Rc2": (0.25, 1.2),
            "beta": (50, 300),
        },
        "voltage",
    ),
    "wing weight": Formula(
        _wing_weight,
        {
            "Sw": (150, 200),
            "Wfw": (220, 300),
            "A": (6, 10),
            "sweep": (-10, 10),
            "q": (16, 45),
            "taper": (0.5, 1),
            "tc": (0.08, 0.18),
            "Nz": (2.5, 6),
            "Wdg": (1700, 2500),
            "Wp": (0.025, 0.08),
        },
        "weight",
    ),
    "cantilever": Formula(
        _cantilever,
        {"L": (80, 120), "w": (2, 4), "t": (2, 4), "E": (2.5e7, 3.3e7), "X": (200, 800), "Y": (700, 1300)},
        "deflection",
    ),
}

# Far from power laws: strong interactions, an interior optimum and outputs of both signs.
HARDER = {
    "tilted peak": Formula(_tilted_peak, dict.fromkeys("abcde", (-1, 1)), "height"),
    "bent valley": Formula(_bent_valley, dict.fromkeys("abcdef", (-1, 1)), "depth"),
}
