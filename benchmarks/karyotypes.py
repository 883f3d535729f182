"""Score `read_karyotype` against the curators of Bernard's and AMLSG's tables.

Run ``python benchmarks/karyotypes.py odd`` (or ``even``) with HEMACLONE_DATA set. The parser was
written on the even rows. Add ``--show`` to list the disagreements.
"""

import os
import re
import sys
import warnings
from collections import Counter
from pathlib import Path

import pandas as pd
import rdata

from hemaclone.vocabulary import read_karyotype

CLASSES = {"Int": "Intermediate", "Very-Good": "Very Good", "Very-Poor": "Very Poor"}
DEFINING = {
    "t_15_17": "t_15_17",
    "t_8_21": "t_8_21",
    "inv_16": "inv16_t16_16",
    "t_9_11": "t_9_11",
    "t_6_9": "t_6_9",
    "t_9_22": "t_9_22",
    "inv_3": "inv3_t3_3",
}


def share(name, hits, total):
    print(f"{name:<58}{hits:5} of {total:5} {hits / total:7.1%}")


def show(*what):
    if "--show" in sys.argv:
        print("   ", *what)


def read(name, texts):
    """What is read from each text that starts with a count of chromosomes."""
    texts = texts[texts.map(lambda text: bool(re.match(r"\W*\d\d", str(text))))]
    found = {}
    for row, text in texts.items():
        try:
            found[row] = read_karyotype(text)
        except ValueError as error:
            show(str(error).split(". Write")[0])
    share(f"{name}: ISCN strings read", len(found), len(texts))
    return found


def bernard(data, rows):
    table = pd.read_csv(data / "bernard2022/iwg_df_clinical.tsv", sep="\t").iloc[rows]
    pairs = Counter()
    for row, found in read("Bernard", table["CYTOGENETICS"]).items():
        if pd.notna(theirs := table.loc[row, "CYTO_IPSSR"]):
            pair = found.get("cyto_ipssr"), CLASSES.get(theirs, theirs)
            pairs[pair] += 1
            if pair[0] != pair[1]:
                show(*pair, table.loc[row, "CYTOGENETICS"])
    share(
        "Bernard: IPSS-R class agrees", sum(pairs[a, b] for a, b in pairs if a == b), pairs.total()
    )
    print("  ours, theirs:", {pair: n for pair, n in pairs.most_common() if pair[0] != pair[1]})


def amlsg(data, rows):
    path = data / "amlsg/AMLSG_Karyotypes.txt"
    table = pd.read_csv(path, sep="\t", encoding="latin1").iloc[rows].set_index("PDID")
    with warnings.catch_warnings(action="ignore"):
        (curated,) = rdata.read_rda(data / "amlsg/AMLSG_Clinical_Anon.RData").values()
    curated = curated.set_index(curated["PDID"].astype(str))[[*DEFINING.values()]].dropna()
    agreed, kinds = [], Counter()
    for row, found in read("AMLSG", table["karyotype"]).items():
        if row in curated.index:
            pairs = {a: (found.get(a), int(curated.loc[row, b])) for a, b in DEFINING.items()}
            wrong = [(name, *pair) for name, pair in pairs.items() if pair[0] != pair[1]]
            agreed.append(not wrong)
            if wrong:
                kinds[
                    tuple(wrong) if all(each[1] is not None for each in wrong) else "unknown"
                ] += 1
                show(wrong, table.loc[row, "karyotype"])
    share("AMLSG: all seven defining lesions agree", sum(agreed), len(agreed))
    print("  patients, by lesion, ours and theirs:", dict(kinds))


if __name__ == "__main__":
    for score in (bernard, amlsg):
        score(Path(os.environ["HEMACLONE_DATA"]), slice(0 if "even" in sys.argv else 1, None, 2))
