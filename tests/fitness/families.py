"""Simulated families of clones, and the two rules that relate variants without a model.

Nothing here comes from hemaclone, so that its fits are judged on a process that they do not
assume: a Wright-Fisher population of stem cells, in which clones compete and drift.
"""

import numpy as np
import pandas as pd

SETTINGS = {
    "standard": {},
    "nested": {"nesting": 0.85},
    "apart": {"nesting": 0.05},
    "sparse": {"visits": 3, "depth": 500},
}
PAIR = ["person", "gene", "variant", "other_gene", "other_variant"]

# Each variant's usual gain in fitness, per year.
_GAINS = {
    **{("DNMT3A", change): 0.10 for change in ("R882H", "R882C", "R736H", "Y735C", "W860R")},
    **{("TET2", change): 0.13 for change in ("Q916*", "R550*", "I1873T", "R1261C")},
    **{("ASXL1", change): 0.15 for change in ("G646fs", "R693*")},
    **{("SRSF2", "P95H"): 0.25, ("SF3B1", "K700E"): 0.18, ("JAK2", "V617F"): 0.2},
    **{("TP53", "R248Q"): 0.12, ("IDH2", "R140Q"): 0.22},
}
_CELLS, _STEP = 100_000, 0.5  # stem cells, and years in a generation
_FOUNDERS = 10  # cells in a new clone: those that die out sooner are never seen
_TRIES = 6  # clones founded in each life
_SEEN = 0.01  # the VAF that a reported clone reaches at some visit
_HEALTHY = 0.7  # with a larger share of mutant cells at the first visit, no one is enrolled
_PASSENGERS, _DOUBLES = 0.15, 0.15  # shares of inner clones with no gain; of all with two variants
_WOBBLE, _MEMORY = 0.015, 5  # standard deviation of fitness over time, and years that it persists
_OVERDISPERSION = 1e-4  # correlation between the reads of a sample


def simulate(people, *, rng, visits=5, interval=2, depth=2000, nesting=0.4):
    """Return the ``variants`` read at each visit, and the ``truth`` about each pair of them.

    Each person has two to four reported clones, and may have others too small to report. Every
    variant is heterozygous and has a row at every visit. `nesting` is the chance that a clone is
    founded in an earlier one, where there is one. ``true_fitness`` is the yearly growth rate of the
    clone's own cells over that of normal cells, averaged over time. ``truth`` has each pair once.
    """
    rng = np.random.default_rng(rng)
    names, rows, pairs = list(_GAINS), [], []
    lives = _lives(min(3 * people, 1000), rng, visits, interval, nesting)
    for number, (ages, sizes, within, fitness, first) in zip(range(people), lives, strict=False):
        person = f"P{number + 1:04d}"
        seen = np.flatnonzero(sizes.max(axis=0) >= 2 * _SEEN)
        doubles = seen[rng.random(len(seen)) < _DOUBLES]
        spare = rng.permutation([name for name in range(len(names)) if name not in first])
        carried = [*zip(seen, first[seen], strict=True), *zip(doubles, spare, strict=False)]
        # Shuffled, or the order of rows would give away the order of events.
        carried = [(carried[i][0], names[carried[i][1]]) for i in rng.permutation(len(carried))]
        for at, (clone, name) in enumerate(carried):
            for age, size in zip(ages, sizes[:, clone], strict=True):
                rows.append((person, age, *name, fitness[clone], size / 2))
            for other, other_name in carried[at + 1 :]:
                kind = 2 * within[clone, other] + within[other, clone]
                relation = ("apart", "around", "inside", "same")[kind]
                pairs.append((person, *name, *other_name, relation))
    columns = ["person", "age", "gene", "variant", "true_fitness", "true_vaf"]
    variants = pd.DataFrame(rows, columns=columns)
    true = variants["true_vaf"].to_numpy()
    reads = np.ceil(depth * rng.gamma(16, 1 / 16, len(true))).astype(int)
    share = rng.beta(true / _OVERDISPERSION + 1e-9, (1 - true) / _OVERDISPERSION)
    variants.insert(4, "vaf", rng.binomial(reads, share) / reads)
    variants.insert(5, "depth", reads)
    return variants, pd.DataFrame(pairs, columns=[*PAIR, "relation"])


def _lives(batch, rng, visits, interval, nesting):
    """Yield, without end, the lives in which two to four clones grow large enough to report."""
    everyone, usual = np.arange(batch), np.array(list(_GAINS.values()))
    while True:
        due = interval * (np.arange(visits) + rng.uniform(-0.15, 0.15, (batch, visits)))
        ages = rng.uniform(55, 75, (batch, 1)) + due
        born = np.sort(rng.uniform(0, ages[:, -1:] - 5, (batch, _TRIES)) // _STEP, axis=1)
        names = rng.random((batch, len(usual))).argsort(axis=1)[:, :_TRIES]
        gains = usual[names] * rng.lognormal(0, 0.3, names.shape)
        # Column 0 is the normal cells. within[p, a, b] says that a lies in b, or is b.
        cells = np.zeros((batch, _TRIES + 1), int)
        cells[:, 0] = _CELLS
        within = np.tile(np.eye(_TRIES + 1, dtype=bool), (batch, 1, 1))
        fitness, wobble, history = np.zeros(cells.shape), np.zeros(cells.shape), []
        for step in range(int(ages.max() / _STEP) + 2):
            for clone in range(1, _TRIES + 1):
                if not len(who := np.flatnonzero(born[:, clone - 1] == step)):
                    continue
                # Each cell of an earlier clone is as likely as any other to be hit.
                hosts = cells[who] * (cells[who] > 10 * _FOUNDERS)
                hosts[:, 0] = 0
                parent = (hosts / rng.exponential(size=hosts.shape)).argmax(axis=1)
                parent *= rng.random(len(who)) < nesting
                is_passenger = (parent > 0) & (rng.random(len(who)) < _PASSENGERS)
                fitness[who, clone] = fitness[who, parent] + gains[who, clone - 1] * ~is_passenger
                within[who, clone] |= within[who, parent]
                cells[who, clone] = np.minimum(_FOUNDERS, cells[who, parent])
                cells[who, parent] -= cells[who, clone]
            history.append(cells / _CELLS)
            kept = np.exp(-_STEP / _MEMORY)
            wobble = kept * wobble + rng.normal(0, _WOBBLE * np.sqrt(1 - kept**2), cells.shape)
            weights = cells * np.exp(_STEP * (fitness + wobble))
            cells = rng.multinomial(_CELLS, weights / weights.sum(axis=1, keepdims=True))
        history, (before, part) = np.array(history), np.divmod(ages / _STEP, 1)
        early, late = (history[before.astype(int) + i, everyone[:, None]] for i in (0, 1))
        sizes = ((early + part[..., None] * (late - early)) @ within)[..., 1:]
        reported = (sizes.max(axis=1) >= 2 * _SEEN).sum(axis=1)
        is_healthy = 1 - early[:, 0, 0] < _HEALTHY
        for p in np.flatnonzero((reported >= 2) & (reported <= 4) & is_healthy):
            yield ages[p], sizes[p], within[p, 1:, 1:], fitness[p, 1:], names[p]


def rules(variants, *, z=3.5):
    """Relate each pair by the sum and crossing rules, in the order of `simulate`'s ``truth``.

    A difference counts when it exceeds `z` standard errors of the reads, which allows for looking
    at several visits. ``relation`` is missing where neither rule applies, where they disagree, or
    where neither of a nested pair is larger.
    """
    reads = variants[["person", "age", "gene", "variant", "vaf"]].assign(
        noise=(variants["vaf"] * (1 - variants["vaf"]) + 1 / variants["depth"]) / variants["depth"],
        order=variants.groupby(PAIR[:3], sort=False).ngroup(),
    )
    others = reads.add_prefix("other_").rename(
        columns={"other_person": "person", "other_age": "age"}
    )
    both = reads.merge(others).query("order < other_order").sort_values(["order", "other_order"])
    error = np.sqrt(both["noise"] + both["other_noise"])
    lead = (both["vaf"] - both["other_vaf"]) / error
    is_overfull = (both["vaf"] + both["other_vaf"] - 0.5) / error > z
    signs = both[PAIR].assign(above=lead > z, below=lead < -z, nested=is_overfull)
    pairs = signs.groupby(PAIR, sort=False).any()
    above, below, nested = (pairs[name] for name in ("above", "below", "nested"))
    cases = [above & below & ~nested, nested & above & ~below, nested & below & ~above]
    relation = np.select(cases, ["apart", "around", "inside"], None)
    return pairs[[]].assign(relation=relation).reset_index()
