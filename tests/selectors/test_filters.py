import numpy as np
import pandas as pd

from subspacer import SubspaceSelector


def test_random_draws_a_category_as_often_as_any_column():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(60, 3)), columns=list("abc"))
    X["town"], y = [f"t{n % 20}" for n in range(60)], np.arange(60) // 30
    drawn = [SubspaceSelector(f"random(draw={n})", k=1).fit(X, y).support_[3] for n in range(60)]
    assert 0.1 < np.mean(drawn) < 0.4
