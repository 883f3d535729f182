"""Checks from Abelson et al.: one cohort's model on another, the drivers it implies, its AUC."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import fft, optimize

from hemaclone.risk.cohort import Cohort
from hemaclone.risk.paper.design import Design, has_blood, paper_design
from hemaclone.risk.score.metrics import Auc, concordance, uno_auc

PAPER_HAZARD = 5e-4 * 13.5
"""The baseline's cumulative hazard in the paper's simulation: 13 to 14 years at 0.0005."""

_GRID = 2**15


def cross_cohort(cohort: Cohort, *, blood: bool = True) -> pd.DataFrame:
    """Fit the paper's model to each cohort, and give its weighted concordance in each.

    With `blood`, a cohort's model has whatever blood values it measured. Rows are the cohorts
    fitted and columns those scored, so the diagonal is in-sample.
    """
    names = sorted(cohort.rows["cohort"].unique())
    if len(names) < 2:
        raise ValueError("There is one cohort. Name two or more in the people's 'cohort' column.")
    designs = {
        name: paper_design(cohort, name, blood=blood and has_blood(cohort, name)) for name in names
    }
    table = []
    for fitted in designs.values():
        coefficients = fitted.fit().coefficients
        scores = [transfer(scored, fitted) @ coefficients for scored in designs.values()]
        table.append(
            [concordance(d.rows, s) for d, s in zip(designs.values(), scores, strict=True)]
        )
    return pd.DataFrame(table, pd.Index(names, name="fitted"), pd.Index(names, name="scored"))


def transfer(design: Design, model: Design) -> pd.DataFrame:
    """One design's rows in the covariates and units of another.

    A gene that it lacks is 0. Any other value that it lacks is predicted from the rest, as the
    Gaussian conditional mean among the model's rows.
    """
    known = model.covariates
    values = (design.covariates * design.units).reindex(columns=known.columns) / model.units
    values[model.groups["genes"]] = values[model.groups["genes"]].fillna(0)
    if (absent := values.isna().all().to_numpy()).any():
        mean, covariance = known.mean().to_numpy(), known.cov().to_numpy()
        slopes = np.linalg.pinv(covariance[~absent][:, ~absent]) @ covariance[~absent][:, absent]
        values.loc[:, absent] = mean[absent] + (values.to_numpy() - mean)[:, ~absent] @ slopes
    return values


def expected_drivers(
    design: Design, coefficients: pd.Series, *, hazard: float | None = None
) -> pd.DataFrame:
    """Each gene's frequency and VAF in cases and controls, observed and as the model implies.

    As in the paper's Extended Data Figure 4g and h, the expectation is for a population whose
    covariates are independent, each spread as in the weighted samples. The paper simulates it;
    here the score's distribution is found by convolution. Agreement in the data that were fitted
    shows that the model is coherent, not that it predicts.

    Parameters
    ----------
    hazard
        The baseline's cumulative hazard over follow-up. By default, that which gives the weighted
        cohort's share of cases. The paper's is `PAPER_HAZARD`.

    Returns
    -------
    DataFrame
        By ``gene`` and ``group`` ("case" or "control"): ``observed_frequency``,
        ``expected_frequency``, and among carriers ``observed_vaf`` and ``expected_vaf``.
    """
    rows, covariates = design.rows, design.covariates
    share = (rows["weight"] / rows["weight"].sum()).to_numpy()
    is_case = rows["case"].to_numpy(float)
    terms = (covariates * coefficients[covariates.columns]).to_numpy().T
    floors = terms.min(axis=1, keepdims=True)
    step = max(np.ptp(terms, axis=1).sum(), 1) / (_GRID - len(terms))
    bins = np.rint((terms - floors) / step).astype(int)
    scores = floors.sum() + step * np.arange(_GRID)
    spectra = fft.rfft([np.bincount(each, share, _GRID) for each in bins])

    def risks(log_hazard: float) -> np.ndarray:
        return -np.expm1(-np.exp(np.minimum(scores + log_hazard, 10)))

    if hazard is None:
        population = fft.irfft(spectra.prod(axis=0))
        limits = -scores[-1] - 40, 10 - scores[0]
        log_hazard = optimize.brentq(lambda h: population @ risks(h) - share @ is_case, *limits)
    elif hazard > 0:
        log_hazard = np.log(hazard)
    else:
        raise ValueError(f"hazard must be above 0, not {hazard}.")

    risk_spectrum, table = fft.rfft(risks(log_hazard)), {}
    for gene in design.groups["genes"]:
        at = covariates.columns.get_loc(gene)
        rest = np.prod(spectra, axis=0, where=(np.arange(len(spectra)) != at)[:, None])
        risk = fft.irfft(risk_spectrum * rest.conj())[bins[at]].clip(0, 1)
        vaf = covariates[gene].to_numpy() * design.units[gene]
        for group, seen, implied in (("case", is_case, risk), ("control", 1 - is_case, 1 - risk)):
            table[gene, group] = _carriers(vaf, share * seen) + _carriers(vaf, share * implied)
    names = ["observed_frequency", "observed_vaf", "expected_frequency", "expected_vaf"]
    frame = pd.DataFrame(table, names).T.rename_axis(["gene", "group"])
    return frame[names[::2] + names[1::2]]


def _carriers(vaf: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
    """Their share of the weight, and their mean VAF."""
    carrying = weight @ (vaf > 0)
    return carrying / weight.sum(), weight @ vaf / carrying if carrying else np.nan


def paper_auc(rows: pd.DataFrame, scores: ArrayLike, *, until: float = 22) -> Auc:
    """`uno_auc` as in Abelson et al.: unweighted, and from each person's last sample.

    That flatters a model, since time still counts from the first. For the discovery cohort alone
    they stop at 12 years.
    """
    return uno_auc(rows, scores, until=until, sample="last", weighted=False)
