"""Agreement on unordered labels, against scikit-learn and the dense computation."""

import math
from collections import Counter

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from cranfield.agreement import Ratings, compute_nominal_agreement


@pytest.mark.parametrize("seed", range(5))
def test_statistics_equal_those_of_the_dense_matrix(seed):
    rows = np.random.default_rng(seed).integers(4, size=(30, 2))
    figures = compute_nominal_agreement(Counter(map(tuple, rows.tolist())))
    assert figures["cohen_kappa"] == pytest.approx(cohen_kappa_score(*rows.T))
    summary = Ratings(rows).summary()
    assert figures == pytest.approx({name: summary[name] for name in figures})


@pytest.mark.parametrize("cells", [{}, {(1, 1): 3}])
def test_kappa_is_undefined_without_two_grades(cells):
    assert math.isnan(compute_nominal_agreement(cells)["cohen_kappa"])
