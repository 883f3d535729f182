import json
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA

from hemaclone import io, signatures
from hemaclone.models import refit
from hemaclone.signatures.classifier import shipped
from hemaclone.signatures.training import prepare
from hemaclone.uncertainty import DoubtfulResultWarning

CLASSES = ["HSC", "GMP", "MEP"]
CELLS, SORTS = signatures.simulate_sorted(genes=1000, rng=0)
COHORT, CLINICAL = signatures.simulate(80, genes=1000, rng=0)


@pytest.fixture(scope="module")
def classifier():
    return signatures.fit(CELLS, SORTS["label"], alpha=0.1, penalty=0.01)


@pytest.fixture(scope="module")
def frozen(classifier):
    return classifier.freeze(COHORT.iloc[:, :61])  # the cut-off is then one sample's probability


@pytest.fixture(scope="module")
def read(reference_dir):
    def table(name):
        return pd.read_csv(reference_dir / "signatures" / name, sep="\t", index_col=0)

    return table


@pytest.fixture(scope="module")
def like_r(read, reference_dir):
    def fitted(model, **settings):
        genes = (reference_dir / f"signatures/inputs/genes_{model}.txt").read_text().split()
        sorts = read("inputs/corces_labels_folds.tsv")
        labels = sorts["class"].astype(pd.CategoricalDtype(CLASSES))
        cells = read("inputs/corces_train.tsv.gz").loc[genes]
        return signatures.fit(cells, labels, folds=sorts["foldid"], **settings)

    return fitted


@pytest.mark.parametrize(
    ("model", "variant", "settings"),
    [
        ("bullinger", "cv", {}),
        ("bullinger", "fixed", {"alpha": 0.5, "penalty": np.exp(-3)}),
        ("target", "cv", {}),
    ],
)
def test_probabilities_and_labels_match_glmnet(like_r, read, model, variant, settings):
    ours = like_r(model, **settings).classify(read(f"inputs/{model}_expr.tsv.gz"))
    theirs = read(f"probabilities_{model}_{variant}.tsv")
    np.testing.assert_allclose(ours[CLASSES], theirs[CLASSES], atol=1e-4)
    assert ours["subtype"].tolist() == theirs["mags"].tolist()


def test_sensitivity_matches_r(like_r, read):
    clinical = read("inputs/bullinger_clinical.tsv").rename_axis("sample").reset_index()
    table = signatures.sensitivity(
        like_r("bullinger"), read("inputs/bullinger_expr.tsv.gz"), clinical, alphas=[0.1]
    ).query("subtype == 'GMP'")
    theirs = read("sensitivity.tsv").loc["bullinger"].query("alpha == 0.1").copy()
    # That table stopped at thresh=1e-9, which swaps two samples at the cut-off in one row. These
    # are from glmnet(x, y, "multinomial", alpha=0.1, lambda=exp(seq(2, -3, -0.1)), thresh=1e-16).
    is_converged = (theirs["log_lambda"] != -3) | ~theirs["standardize"]
    theirs.loc[~is_converged, ["HR_GMP", "logrank_p"]] = 0.58794463, 0.19904282
    np.testing.assert_allclose(table["hazard_ratio"], theirs["HR_GMP"], atol=1e-4)
    np.testing.assert_allclose(table["log_rank_p"], theirs["logrank_p"], atol=1e-4)
    same = table["same_label"].to_numpy() - theirs["same_label_as_cv"]
    np.testing.assert_allclose(same[is_converged], 0, atol=1e-12)


def test_validation_counts_match_r(like_r, read):
    theirs = read("validation_bullinger_cv.tsv").filter(like="pooled_", axis=0)
    table = like_r("bullinger").validate(read("inputs/pooled_valid.tsv.gz"), list(theirs["truth"]))
    expected = pd.crosstab(theirs["truth"], theirs["best"]).loc[CLASSES, CLASSES]
    np.testing.assert_array_equal(table.loc["all assigned"][CLASSES], expected)
    assert table.loc["with UC"]["UC"].sum() == 1


def test_shipped_classifier_is_the_refit(data_dir):
    fresh, stored = refit.fit_signatures(), shipped()
    pd.testing.assert_frame_equal(fresh.coefficients, stored.coefficients, atol=1e-6)
    assert stored.training is None and signatures.pretrained().training is not None


def test_simulated_subtypes_are_recovered(classifier):
    assigned = classifier.classify(COHORT)
    right = assigned["best"].to_numpy() == CLINICAL["true_subtype"].to_numpy()
    unclassified = assigned["subtype"].eq("UC").to_numpy()
    assert unclassified.sum() == 12
    assert right[~unclassified].mean() > 0.85 > right[unclassified].mean()


def test_any_number_of_classes_is_cross_validated():
    labels = np.repeat(list("abcde"), 4)
    values = np.random.default_rng(0).normal(size=(60, 20))
    values[:5] += 8 * (labels == np.array(list("abcde"))[:, None])
    fitted = signatures.fit(pd.DataFrame(values), labels, alpha=0.5)
    assert fitted.classify(pd.DataFrame(values))["best"].tolist() == list(labels)
    assert fitted.overlap["genes"].sum() == len(fitted.genes)


@given(shift=st.floats(-5, 5), scale=st.floats(0.2, 2), seed=st.integers(0, 99))
def test_a_cohorts_scale_order_and_letter_case_do_not_matter(classifier, shift, scale, seed):
    moved = (COHORT * scale + shift).sample(frac=1, random_state=seed).rename(index=str.lower)
    pd.testing.assert_frame_equal(classifier.classify(moved), classifier.classify(COHORT))


def test_an_old_symbol_in_training_finds_todays(classifier):
    gene = classifier.genes[0]
    old = signatures.fit(CELLS.rename({gene: "WHSC1"}), SORTS["label"], alpha=0.1, penalty=0.01)
    assigned = old.classify(COHORT.rename({gene: "NSD2"}))
    pd.testing.assert_frame_equal(assigned, classifier.classify(COHORT))


@given(st.lists(st.integers(0, 79), min_size=1, max_size=6, unique=True))
def test_a_frozen_label_is_the_same_in_any_batch(frozen, batch):
    pd.testing.assert_frame_equal(
        frozen.classify(COHORT.iloc[:, batch]), frozen.classify(COHORT).iloc[batch]
    )


def test_freezing_keeps_the_references_own_labels(classifier, frozen):
    reference = COHORT.iloc[:, :61]
    for share in None, 0.4:
        pd.testing.assert_frame_equal(
            frozen.classify(reference, unclassified=share),
            classifier.classify(reference, unclassified=share),
        )


def test_a_sample_from_another_scale_gets_no_label(frozen):
    batch = COHORT.iloc[:, :2].assign(other=COHORT.iloc[:, 2] - 8)
    with pytest.warns(DoubtfulResultWarning, match="'other'.*another platform"):
        assert frozen.classify(batch)["subtype"].isna().tolist() == [False, False, True]


@pytest.mark.parametrize("spoil", [lambda rows: rows * 0 + 3, lambda rows: rows * np.nan, None])
def test_useless_genes_lead_to_a_refit_not_to_zeros(classifier, spoil):
    lost = classifier.genes[:20]
    cohort = COHORT.drop(lost)
    cohort = pd.concat([cohort, spoil(COHORT.loc[lost])]) if spoil else cohort
    with pytest.warns(io.SetAsideWarning, match="refitted on the 980 shared"):
        assigned = classifier.classify(cohort)
    direct = signatures.fit(CELLS.drop(lost), SORTS["label"], alpha=0.1, penalty=0.01)
    pd.testing.assert_frame_equal(assigned, direct.classify(cohort))


def test_missing_values_are_reported_and_too_many_leave_no_label(classifier):
    cohort = COHORT.copy()
    cohort.loc[classifier.genes[0], "simulated-1"] = np.nan
    cohort.loc[classifier.genes[1:], "simulated-2"] = np.nan
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assigned = classifier.classify(cohort)
    assert [str(w.message)[:17] for w in caught] == ["In 'simulated-1',", "In 'simulated-2',"]
    assert assigned.index[assigned["subtype"].isna()].tolist() == ["simulated-2"]


def test_stability_is_lower_for_uncertain_labels(classifier, frozen):
    stability = classifier.stability(COHORT, resamples=20)
    unclassified = classifier.classify(COHORT)["subtype"].eq("UC")
    assert stability[unclassified].mean() < 0.95 < stability[~unclassified].mean()
    assert stability.equals(classifier.stability(COHORT, resamples=20, threads=1))
    alone = frozen.stability(COHORT.iloc[:, :1], resamples=5)
    assert alone.iloc[0] == frozen.stability(COHORT, resamples=5).iloc[0]


def test_a_saved_classifier_opens_whole(frozen, tmp_path):
    deviance = pd.DataFrame([[np.inf], [0.5]], [0.0, -1.0], [0.1])
    replace(frozen, deviance=deviance).save(path := tmp_path / "mags.json")
    opened = signatures.Classifier.load(path)
    pd.testing.assert_frame_equal(opened.classify(COHORT), frozen.classify(COHORT))
    pd.testing.assert_frame_equal(opened.training.values, frozen.training.values)
    np.testing.assert_array_equal(opened.deviance, deviance)
    content = json.loads(path.read_text())
    path.write_text(json.dumps(content | {"spread": [1.0]}))
    with pytest.raises(io.InputError, match="not a whole saved model"):
        signatures.Classifier.load(path)


def test_refusals_name_their_cause(classifier, frozen):
    lone = ["a"] + ["b"] * 11
    for message, call in {
        "3 samples cannot be a cohort.*freeze": lambda: classifier.classify(COHORT.iloc[:, :3]),
        "Only 0 training genes": lambda: classifier.classify(COHORT.T),
        "cannot be a log value": lambda: classifier.classify(2**COHORT),
        "more than one gene": lambda: classifier.classify(pd.concat([COHORT, COHORT[:1]])),
        "frozen classifier cannot": lambda: frozen.classify(COHORT.drop(frozen.genes[0])),
        "hemaclone fetch": lambda: shipped().classify(COHORT.drop(shipped().genes[0])),
        "Class 'a' has one sample": lambda: signatures.fit(CELLS, lone),
        "two classes": lambda: signatures.fit(CELLS, ["a"] * 12),
        "no label for": lambda: signatures.fit(CELLS, SORTS["label"][1:]),
        "No gene varies": lambda: signatures.fit(CELLS * 0, lone),
        "No gene predicts": lambda: signatures.fit(CELLS, lone, alpha=1, penalty=99),
    }.items():
        with pytest.raises(io.InputError, match=message):
            call()


def test_components_match_scikit_learn():
    scores, explained = signatures.principal_components(CELLS)
    theirs = PCA(2, svd_solver="full").fit(CELLS.T)
    np.testing.assert_allclose(abs(scores), abs(theirs.transform(CELLS.T)), atol=1e-8)
    np.testing.assert_allclose(explained, theirs.explained_variance_ratio_)


def test_hazard_intervals_cover_the_simulated_truth():
    covered = []
    for seed in range(30):
        _, clinical = signatures.simulate(200, genes=1000, rng=seed)
        truth = clinical.set_index("sample")["true_subtype"]
        outcome = signatures.survival_by_subtype(truth, clinical, covariates=["age"])
        ratios = outcome.multivariate.set_index("level").loc[["GMP", "MEP"]]
        covered += [*(ratios["lower"].lt([0.64, 0.51]) & ratios["upper"].gt([0.64, 0.51]))]
    assert np.mean(covered) >= 0.86  # three standard errors below 95%


@pytest.mark.parametrize(
    ("part", "name"), [("training", "labels"), ("reference", "locations"), ("reference", "cutoff")]
)
def test_damage_to_the_cells_or_the_reference_is_refused_on_loading(tmp_path, part, name):
    model = signatures.Classifier.trained(prepare(CELLS, SORTS["label"]), 0.5, 0.01, False)
    model.freeze(COHORT).save(path := tmp_path / "model.json")
    content = json.loads(path.read_text())
    assert signatures.Classifier.load(path).reference.cutoff == content["reference"]["cutoff"]
    content[part][name] = [0]
    path.write_text(json.dumps(content))
    with pytest.raises(io.InputError, match=f"because '{part}/{name}'"):
        signatures.Classifier.load(path)
