import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import patients, with_gaps
from pgmpy.inference import VariableElimination
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import bnlab
from bnlab import NetworkClassifier

pytestmark = pytest.mark.filterwarnings("ignore::bnlab.BnlabWarning")


@parametrize_with_checks(
    [NetworkClassifier(), NetworkClassifier("tan"), NetworkClassifier("hc", restarts=0)]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("learner", ["tan", "auto"])
def test_it_equals_the_functions_and_pickles(learner):
    data = patients()
    X, y = with_gaps(data.drop(columns="class"), 0.1), data["class"]
    model = pickle.loads(pickle.dumps(NetworkClassifier(learner).fit(X, y)))
    network = bnlab.fit(bnlab.learn(X.join(y), learner, "class"), X.join(y))
    np.testing.assert_allclose(
        model.predict_proba(X), bnlab.posterior(network, "class", X), atol=1e-9
    )
    plain = VariableElimination(model.network_).query(["class"], {"smoker": "TRUE"})
    assert plain.values == pytest.approx(
        bnlab.query(network, "class", {"smoker": "TRUE"}).to_numpy()
    )


@pytest.mark.parametrize("classes", [[3, 10], [True, False], ["a", "A"], ["NA", "?"], [1.0, 2.0]])
def test_labels_keep_their_type(classes):
    X, y = [["u", 1.5], ["v", None]] * 20, np.array(classes * 20)
    predicted = NetworkClassifier("nb").fit(X, y).predict(X)
    assert predicted.dtype == y.dtype and (predicted == y).all()


def test_rows_without_a_label():
    X, y = pd.DataFrame({"x": list("uv") * 20}), pd.Series([1, 2] * 19 + [None] * 2, dtype="Int64")
    with pytest.warns(bnlab.BnlabWarning, match="2 of 40 rows"):
        assert NetworkClassifier("nb").fit(X, y).predict(X[:2]).tolist() == [1, 2]


def test_pipelines_and_searches():
    X, y = load_iris(return_X_y=True)
    assert cross_val_score(make_pipeline(StandardScaler(), NetworkClassifier()), X, y).mean() > 0.9
    search = GridSearchCV(NetworkClassifier("kdb"), {"k": [0, 2]}, error_score="raise").fit(X, y)
    assert search.best_score_ > 0.9
