"""Test gene sets, by over-representation and by pre-ranked GSEA."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pandas as pd

from hemaclone.io import File, InputError, Question
from hemaclone.parallel import Seed, available_threads
from hemaclone.signatures.compare.differential import q_values
from hemaclone.signatures.matrix import examples, require_distinct
from hemaclone.signatures.read.gmt import read_gmt
from hemaclone.vocabulary import OLD_SYMBOLS

type GeneSets = File | Mapping[str, Iterable[str]]

SMALLEST_P = 1e-10
"""Where `gsea` stops refining a p-value. Read it as "this or less"."""

_SETS_AT_ONCE = 250  # gseapy keeps a running score for every gene of every set


def over_representation(
    differential: pd.DataFrame,
    gene_sets: GeneSets,
    *,
    q: float = 0.001,
    sizes: tuple[int, int] = (15, 500),
) -> pd.DataFrame:
    """Test whether each set holds more than its share of a subtype's differential genes.

    The test is one-sided and hypergeometric. Its background is the measured genes, apart from
    those that never vary. It takes genes to be independent, so it flatters co-expressed sets.

    Parameters
    ----------
    differential
        The table from `moderated_t`.
    gene_sets
        A GMT file, or a dict of each set's genes. Letter case does not matter.
    q
        A gene with this q-value or less is differential, whether up or down.
    sizes
        The fewest and most measured genes that a set may have.

    Returns
    -------
    DataFrame
        ``subtype, gene_set, size, overlap, expected, p, q``, by subtype and then by ``p``. Sets
        with no overlap count in Benjamini and Hochberg's ``q``, which is within each subtype.
    """
    from scipy.stats import hypergeom

    if not 0 < q <= 1:
        raise InputError(f"q must be above 0 and at most 1, not {q}.")
    tables = {}
    for subtype, genes, members in _by_subtype(differential, gene_sets, sizes):
        chosen = (genes["q"] <= q).to_numpy()
        pairs = [(len(ranks), chosen[ranks].sum()) for ranks in members.values()]
        distinct, which = np.unique(pairs, axis=0, return_inverse=True)
        p = hypergeom.sf(distinct[:, 1] - 1, len(genes), distinct[:, 0], chosen.sum())
        table = pd.DataFrame(pairs, list(members), ["size", "overlap"])
        tables[subtype] = table.assign(expected=table["size"] * chosen.mean(), p=p[which.ravel()])
    return _stack(tables)


def gsea(
    differential: pd.DataFrame,
    gene_sets: GeneSets,
    *,
    permutations: int = 2000,
    sizes: tuple[int, int] = (15, 500),
    rng: Seed = 0,
) -> pd.DataFrame:
    """Test whether each set gathers at one end of a subtype's genes, ranked by moderated t.

    This is pre-ranked GSEA with weight 1, against random sets of the same size, so it too
    flatters co-expressed sets. gseapy's multilevel sampler follows a p-value down to 1e-10,
    far below what the permutations alone could show, and never to 0.

    Parameters
    ----------
    differential, gene_sets, sizes
        As for `over_representation`.
    permutations
        The number of random sets whose mean score turns ``es`` into ``nes``.

    Returns
    -------
    DataFrame
        ``subtype, gene_set, size, es, nes, p, q, leading_edge``, by subtype and then by ``p``.
        A positive score means higher in the subtype. ``q`` is Benjamini and Hochberg's within
        each subtype. ``leading_edge`` names the genes behind the score, strongest first. If under
        10 random sets share a set's sign, its ``nes`` and ``p`` are NaN, and gseapy says so.
    """
    # gseapy.prerank wraps this, but logs tied ranks and holds every set's running score at once.
    from gseapy.gse import fgsea_rs

    if permutations < 100:
        raise InputError(f"permutations must be 100 or more, not {permutations}.")
    seed = int(np.random.default_rng(rng).integers(2**31))
    tables = {}
    for subtype, genes, members in _by_subtype(differential, gene_sets, sizes):
        t, symbols, names = genes["t"].to_numpy(), genes["gene"].to_numpy(str), list(members)
        if np.isinf(t).any():  # it would outweigh every other gene, and the sampler never ends
            raise InputError(
                f"t is infinite for {examples(symbols[np.isinf(t)].tolist())}. Rank by the test "
                "statistic itself, or raise p-values of 0 to the smallest of the others."
            )
        rows = {}
        for start in range(0, len(names), _SETS_AT_ONCE):
            some = {name: symbols[members[name]].tolist() for name in names[start:][:_SETS_AT_ONCE]}
            found = fgsea_rs(
                symbols.tolist(),
                t.tolist(),
                some,
                min_size=sizes[0],
                max_size=sizes[1],
                nperm=permutations,
                eps=SMALLEST_P,
                threads=available_threads(),
                seed=seed,
            )
            for score in found.summaries:
                ranks = members[score.term]
                edge = ", ".join(symbols[_leading_edge(t, ranks, is_up=score.es >= 0)])
                p = max(score.pval, SMALLEST_P)
                rows[score.term] = (len(ranks), score.es, score.nes, p, edge)
        columns = ["size", "es", "nes", "p", "leading_edge"]
        tables[subtype] = pd.DataFrame.from_dict(rows, orient="index", columns=columns)
    return _stack(tables)


def _by_subtype(
    differential: pd.DataFrame, gene_sets: GeneSets, sizes: tuple[int, int]
) -> Iterator[tuple[object, pd.DataFrame, dict[str, np.ndarray]]]:
    """Each subtype, its genes by falling t, and the ranks of each testable set's genes."""
    if not {"subtype", "gene", "t", "q"} <= set(differential):
        raise InputError("Give the table from moderated_t, with subtype, gene, t and q.")
    if not 1 <= sizes[0] <= sizes[1]:
        raise InputError(f"sizes must be the fewest and the most genes in a set, not {sizes}.")
    sets = gene_sets if isinstance(gene_sets, Mapping) else read_gmt(gene_sets)
    pairs = [(name, gene) for name, genes in sets.items() for gene in genes]
    listing = pd.DataFrame(pairs, columns=["set", "gene"], dtype=str)
    owners, names = pd.factorize(listing["set"])
    codes, spellings = pd.factorize(listing["gene"])
    written = _symbols(spellings)
    current = written.map(lambda gene: OLD_SYMBOLS.get(gene, gene))  # as a matrix is read
    # A gene that never varies has a t of 0. In the background it would make every set stand out.
    measured = differential[differential["t"].abs() > 0]
    if measured.empty:
        raise InputError("No gene varies between the subtypes, so there is nothing to test.")
    for subtype, genes in measured.groupby("subtype", observed=True, sort=False):
        genes = genes.sort_values(["t", "gene"], ascending=[False, True])
        symbols = _symbols(genes["gene"])
        require_distinct(symbols, "Genes repeat:", "Average each gene's rows before testing.")
        ranks = symbols.get_indexer(written.where(written.isin(symbols), current))[codes]
        owner, ranks = np.divmod(np.unique((owners * len(genes) + ranks)[ranks >= 0]), len(genes))
        parts = np.split(ranks, np.searchsorted(owner, np.arange(1, len(names))))
        members = {
            name: part
            for name, part in zip(names, parts, strict=False)
            if sizes[0] <= len(part) <= min(sizes[1], len(genes) - 1)
        }
        if not members:
            raise InputError(
                f"No gene set has {sizes[0]} to {sizes[1]} measured genes. The sets have "
                f"{examples(spellings)}; the measured genes are {examples(genes['gene'])}.",
                remedy="Use the same kind of name in both",
                question=Question("sizes"),
            )
        yield subtype, genes, members


def _symbols(genes: pd.Index | pd.Series) -> pd.Index:
    return pd.Index([str(gene).strip().upper() for gene in genes])


def _leading_edge(t: np.ndarray, ranks: np.ndarray, *, is_up: bool) -> np.ndarray:
    """The set's ranks from its end of the list to the peak of the running score."""
    ranks = ranks if is_up else ranks[::-1]
    misses = (ranks if is_up else len(t) - 1 - ranks) - np.arange(len(ranks))
    gains = abs(t[ranks]).cumsum()
    return ranks[: np.argmax(gains / gains[-1] - misses / (len(t) - len(ranks))) + 1]


def _stack(tables: dict[object, pd.DataFrame]) -> pd.DataFrame:
    ordered = []
    for table in tables.values():
        table.insert(table.columns.get_loc("p") + 1, "q", q_values(table["p"]))
        ordered.append(table.sort_index().sort_values("p", kind="stable"))
    stacked = pd.concat(ordered, keys=list(tables), names=["subtype", "gene_set"]).reset_index()
    return stacked.astype({"subtype": pd.CategoricalDtype(list(tables))})
