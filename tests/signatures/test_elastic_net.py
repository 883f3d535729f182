import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from hemaclone.signatures.elastic_net import solver as elastic_net
from hemaclone.signatures.elastic_net.solver import ALPHAS, PENALTIES, cross_validate, solve
from hemaclone.uncertainty import DoubtfulResultWarning

CLASSES = ["HSC", "GMP", "MEP"]


def simulate(samples, genes, n_classes=3, *, seed=0, effect=1.0, shared=1.0):
    rng = np.random.default_rng(seed)
    classes = np.arange(samples) % n_classes
    x = rng.normal(size=(samples, genes)) + shared * rng.normal(size=(samples, 1))
    x += effect * rng.normal(size=(n_classes, genes))[classes]
    return x * rng.lognormal(0, 0.5, genes) + rng.uniform(0, 8, genes), classes


def objective(x, classes, intercepts, coefficients, alpha, penalty):
    logs = log_softmax(intercepts + x @ coefficients, axis=1)[np.arange(len(x)), classes]
    size = alpha * np.abs(coefficients).sum() + (1 - alpha) / 2 * (coefficients**2).sum()
    return penalty * size - logs.mean()


def gradients(x, classes, intercepts, coefficients, ridge):
    residuals = softmax(intercepts + x @ coefficients, axis=1) - np.eye(len(intercepts))[classes]
    return residuals.mean(axis=0), x.T @ residuals / len(x) + ridge * coefficients


def slow_twin(x, classes, alpha, penalty):
    """Split each coefficient into two non-negative parts, which makes the objective smooth."""
    k, lasso, means = classes.max() + 1, alpha * penalty, x.mean(axis=0)
    x = x - means

    def unpack(values):
        return values[:k], np.subtract(*values[k:].reshape(2, -1, k))

    def value_and_gradient(values):
        value = objective(x, classes, *unpack(values), 0, penalty - lasso)
        free, slopes = gradients(x, classes, *unpack(values), penalty - lasso)
        slopes = slopes.ravel()
        return value + lasso * values[k:].sum(), np.r_[free, lasso + slopes, lasso - slopes]

    bounds = [(None, None)] * k + [(0, None)] * (2 * k * x.shape[1])
    options = {"ftol": 0, "gtol": 1e-10}
    best = minimize(value_and_gradient, [0] * len(bounds), jac=True, bounds=bounds, options=options)
    intercepts, coefficients = unpack(best.x)
    return intercepts - means @ coefficients, coefficients


@given(
    seed=st.integers(0, 10_000),
    samples=st.integers(6, 60),
    genes=st.sampled_from([1, 5, 40, 300]),
    n_classes=st.integers(2, 6),
    effect=st.sampled_from([0, 1, 4]),
    shared=st.sampled_from([0, 1, 10]),
    alpha=st.sampled_from([0, 0.01, 0.1, 0.5, 0.9, 1]),
    log_penalty=st.floats(-8, 2),
)
def test_the_optimality_conditions_hold(
    seed, samples, genes, n_classes, effect, shared, alpha, log_penalty
):
    x, classes = simulate(samples, genes, n_classes, seed=seed, effect=effect, shared=shared)
    rows = np.r_[:samples, : seed % samples]
    x, classes, penalty = np.c_[x, x[:, :2]][rows], classes[rows], np.exp(log_penalty)
    intercepts, coefficients = solve(x, classes, alpha=alpha, penalty=penalty)
    free, slopes = gradients(x, classes, intercepts, coefficients, (1 - alpha) * penalty)
    used, slack = coefficients != 0, 1e-5 * penalty
    assert np.abs(free).max() < slack
    assert np.all(np.abs(slopes + alpha * penalty * np.sign(coefficients))[used] < slack)
    assert np.all(np.abs(slopes[~used]) < alpha * penalty + slack)
    assert intercepts.sum() == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("n_classes", [2, 3, 4])
@pytest.mark.parametrize("alpha", [0, 0.4, 1])
def test_a_general_optimiser_agrees(n_classes, alpha):
    x, classes = simulate(30, 8, n_classes)
    intercepts, coefficients = solve(x, classes, alpha=alpha, penalty=0.05)
    their_intercepts, theirs = slow_twin(x, classes, alpha, 0.05)
    assert softmax(intercepts + x @ coefficients, axis=1) == pytest.approx(
        softmax(their_intercepts + x @ theirs, axis=1), abs=1e-6
    )


def test_a_large_sample_recovers_the_simulated_coefficients():
    rng = np.random.default_rng(0)
    truth = np.array([[1, 0, -1], [0, 0, 0], [-0.5, 1, -0.5]])
    x = rng.normal(size=(20_000, 3))
    classes = (x @ truth + rng.gumbel(size=x.shape)).argmax(axis=1)
    assert solve(x, classes, alpha=0, penalty=1e-5)[1] == pytest.approx(truth, abs=0.05)


def test_a_heavy_penalty_leaves_the_class_shares():
    x, classes = simulate(10, 20)
    intercepts, coefficients = solve(x, classes, alpha=0.5, penalty=1e3)
    assert not coefficients.any()
    assert softmax(intercepts) == pytest.approx([0.4, 0.3, 0.3])


@pytest.mark.parametrize("alpha", [0, 0.3])
def test_constant_genes_get_nothing_and_duplicates_share(alpha):
    x, classes = simulate(12, 4)
    _, coefficients = solve(np.c_[x, x, np.full(12, 0.1)], classes, alpha=alpha, penalty=0.01)
    assert coefficients.any()
    assert coefficients[:4] == pytest.approx(coefficients[4:8], abs=1e-6)
    assert not coefficients[8].any()


def test_only_constant_genes_give_the_deviance_of_guessing():
    deviance = cross_validate(np.ones((8, 3)), [0, 1] * 4, np.arange(8) // 2, alphas=[0, 1])
    assert deviance == pytest.approx(np.full((len(PENALTIES), 2), 2 * np.log(2)))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_cross_validation_equals_separate_fits(n_classes):
    x, classes = simulate(31, 60, n_classes, effect=0.4)
    folds = np.array(list("abcde"))[np.arange(31) % 5]
    alphas, penalties, before = [1, 0, 0.3], [0.01, 3, 0.2, 0.001], x.copy()
    expected = np.zeros((4, 3))
    for row, column in np.ndindex(expected.shape):
        for held in (folds == fold for fold in "abcde"):
            a, b = solve(x[~held], classes[~held], alpha=alphas[column], penalty=penalties[row])
            own = softmax(a + x[held] @ b, axis=1)[np.arange(held.sum()), classes[held]]
            expected[row, column] -= 2 * np.log(own.clip(1e-5, 1 - 1e-5)).sum() / len(x)
    grid, calls = {"alphas": alphas, "penalties": penalties}, []
    deviance = cross_validate(x, classes, folds, threads=1, **grid)
    assert deviance == pytest.approx(expected, rel=5e-3)
    again = cross_validate(
        x, classes, folds, threads=2, progress=lambda *a: calls.append(a), **grid
    )
    assert np.array_equal(again, deviance)
    assert calls == [(1, 3), (2, 3), (3, 3)]
    assert np.array_equal(x, before)


def test_failing_to_converge_warns(monkeypatch):
    x, classes = simulate(12, 30)
    refine = elastic_net.refine
    monkeypatch.setattr(elastic_net, "refine", lambda *a: refine(*a[:9], -1.0, *a[10:]))
    with pytest.warns(DoubtfulResultWarning, match="did not converge at alpha 0.5"):
        solve(x, classes, alpha=0.5, penalty=0.5)
    with pytest.warns(DoubtfulResultWarning, match="did not converge at 1 of the 1 settings"):
        cross_validate(x, classes, np.arange(12) // 6, alphas=[0.5], penalties=[0.5])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": [[0], [1], [np.nan], [3]]}, "missing or infinite value in row 2, column 0"),
        ({"x": [[0, 1, 2, 3]]}, "samples x genes"),
        ({"classes": [0, 0, 0, 0]}, "At least two classes"),
        ({"classes": [0, 2, 0, 2]}, "without gaps"),
        ({"classes": [0, 1, 0, 0]}, "Every sample of class 1 is in fold 7"),
        ({"folds": [7, 8]}, "4 samples, but folds"),
        ({"alphas": [0.5, 1.5]}, "from 0 to 1, not 1.5"),
        ({"alphas": []}, "one number or more"),
        ({"penalties": [0]}, "above 0, not 0"),
    ],
)
def test_bad_input_is_refused_with_its_cause(change, message):
    good = {"x": [[0], [1], [2], [3]], "classes": [0, 1, 0, 1], "folds": [7, 7, 8, 8]}
    with pytest.raises(ValueError, match=message):
        cross_validate(**good | change)


@pytest.fixture(scope="module")
def read(reference_dir):
    folder = reference_dir / "signatures"
    return lambda name, **options: pd.read_table(
        folder / name, index_col=0, keep_default_na=False, **options
    )


def sorted_cells(read, model):
    labels = read("inputs/corces_labels_folds.tsv")
    genes = read(f"inputs/genes_{model}.txt", header=None).index
    x = read("inputs/corces_train.tsv.gz").loc[genes, labels.index].T
    return x - x.median(), labels["class"].map(CLASSES.index).to_numpy(), labels["foldid"]


@pytest.mark.parametrize("variant", ["cv", "fixed"])
@pytest.mark.parametrize("model", ["genomewide", "bullinger"])
def test_coefficients_match_glmnet(read, model, variant):
    x, classes, _ = sorted_cells(read, model)
    setting = read("models.tsv").loc[f"{model}_{variant}"]
    penalties = {"alpha": setting["alpha"], "penalty": np.exp(setting["log_lambda"])}
    intercepts, coefficients = solve(x, classes, **penalties)
    theirs = read(f"coef_{model}_{variant}.tsv")
    assert set(x.columns[coefficients.any(axis=1)]) == set(theirs.index[1:])
    assert np.abs(coefficients - theirs.reindex(x.columns, fill_value=0).to_numpy()).max() < 1e-5
    assert intercepts == pytest.approx(theirs.iloc[0].to_numpy(), abs=1e-4)
    ours = objective(x.to_numpy(), classes, intercepts, coefficients, **penalties)
    assert ours <= setting["objective"] + 1e-14


@pytest.mark.parametrize("name", ["bullinger_cv", "bullinger_fixed", "target_cv"])
def test_patients_probabilities_match_glmnet(read, name):
    model, setting = name.split("_")[0], read("models.tsv").loc[name]
    x, classes, _ = sorted_cells(read, model)
    a, b = solve(x, classes, alpha=setting["alpha"], penalty=np.exp(setting["log_lambda"]))
    cohort = read(f"inputs/{model}_expr.tsv.gz").loc[x.columns].T
    scaled = ((cohort - cohort.median()) * x.std() / cohort.std()).fillna(0).to_numpy()
    theirs = read(f"probabilities_{name}.tsv")[CLASSES].to_numpy()
    assert np.abs(softmax(a + scaled @ b, axis=1) - theirs).max() < 1e-4


@pytest.mark.parametrize("model", ["genomewide", "bullinger"])
def test_cross_validation_makes_glmnets_choice(read, model):
    deviance = cross_validate(*sorted_cells(read, model))
    theirs = read(f"cv_deviance_{model}.tsv")
    assert theirs.index.to_numpy() == pytest.approx(np.log(PENALTIES))
    assert theirs.columns.astype(float).to_numpy() == pytest.approx(ALPHAS)
    assert np.abs(deviance - theirs.to_numpy()).max() < 1e-3
    assert deviance.argmin() == theirs.to_numpy().argmin()
