"""Forecasts of a clone whose size and fitness are known, against the model's equations."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp
from scipy.special import expit

from hemaclone import fitness
from hemaclone.fitness.engine.paths import DRAWS, USUAL

CLONE, START = np.array([0]), -5.0


def known(rate, usual=0.0, **terms):
    """Return the paths of a clone seen at 70 and 74, with no noise but the given terms."""
    visits = pd.DataFrame({"gene": "TET2", "age": [70, 74], "vaf": 0.01})
    paths = fitness.fit(visits)._paths
    quiet = dict.fromkeys(paths.noise._fields, 0.0) | {"turnover": 1e-9}
    return replace(
        paths,
        noise=paths.noise._replace(**quiet | terms),
        fitness=np.full((1, DRAWS), rate),
        sizes=np.full((2, DRAWS), START),
        usual=np.full((1, len(USUAL)), usual),
        damping=1.0,
        spread=0.0,
    )


@pytest.mark.parametrize("rate", [-0.2, 0.1, 0.6])
@pytest.mark.parametrize("years", [3, 30])
def test_a_clone_slows_all_the_way_as_it_grows(rate, years):
    def slope(_, size):
        return rate * expit(-size) ** 0.7 * (0.022 / (0.002 + expit(size))) ** 0.2

    expected = solve_ivp(slope, (0, years), [START], rtol=1e-8).y[0, -1]
    found = known(rate, crowding=0.7, slowing=0.2).size_at(CLONE, np.array([74.0 + years]))
    assert found == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("years", [4, 20])
def test_fitness_is_forgotten_from_the_middle_of_the_last_interval(years):
    found = known(0.3, usual=0.1, turnover=0.05).size_at(CLONE, np.array([74.0 + years]))
    remembered = (np.exp(-0.05 * 2) - np.exp(-0.05 * (2 + years))) / 0.05
    assert found.mean() == pytest.approx(START + 0.1 * years + 0.2 * remembered, abs=0.005)


def test_a_faster_clone_is_less_certain():
    spreads = [
        known(rate, unsteadiness=0.4).size_at(CLONE, np.array([83.0])).std() for rate in (0, 0.2)
    ]
    assert spreads == pytest.approx([0, 0.4 * 0.2 * np.sqrt(9)], abs=0.002)
