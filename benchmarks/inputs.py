"""Simulated files and tables for cases.py. Files are written in the working directory."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import variant_input

from hemaclone import datasets, fitness  # noqa: F401 (the cases use datasets)


def _new(name):
    return Path(tempfile.mkdtemp(dir=Path.cwd()), name)


def saved(table):
    table.to_csv(path := _new("simulated.csv"), index=False)
    return path


def zipped(folder):
    return Path(shutil.make_archive(_new("simulated"), "zip", folder))


def calls(rows, rng):
    return variant_input.simulate(rows, np.random.default_rng(rng)).to_pandas()


def vcf(rows, rng):
    header = [
        "##fileformat=VCFv4.2",
        '##INFO=<ID=GENE,Number=1,Type=String,Description="Gene">',
        '##FORMAT=<ID=AD,Number=R,Type=Integer,Description="Reads">',
        "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tsimulated",
    ]
    lines = [
        f"{c.Chr}\t{c.Start}\t.\t{c.Ref}\t{c.Alt}\t.\tPASS\tGENE={c.Gene}\tAD\t{c.DP - c.AO},{c.AO}"
        for c in calls(4 * rows, rng).drop_duplicates("Start").itertuples()
    ]
    (path := _new("simulated.vcf")).write_text("\n".join([*header, *lines, ""]))
    return path


def one_person(variants, rng):
    """Three visits of the person of `combined.example_person`, with this many variants."""
    table = fitness.simulate(variants, visits=3, variants_per_person=1, synonymous=0, rng=rng)
    tracks = table.groupby(["person", "gene", "variant"])
    table = table.assign(person="made-up", age=66 + 3 * tracks.cumcount(), vaf=table["vaf"] / 10)
    table = table[tracks.ngroup() < variants].drop_duplicates(["gene", "variant", "age"])
    return table[["person", "age", "gene", "variant", "vaf", "depth"]]


def random_sets(genes, count, rng):
    generator = np.random.default_rng(rng)
    return {f"set {i}": generator.choice(genes, 100, replace=False) for i in range(count)}


def gmt(sets):
    lines = ["\t".join([name, "simulated", *genes]) for name, genes in sets.items()]
    (path := _new("simulated.gmt")).write_text("\n".join(lines))
    return path


def with_lsc17(expression):
    from hemaclone.signatures.compare.stemness import LSC17_WEIGHTS

    return expression[: len(LSC17_WEIGHTS)].set_axis(list(LSC17_WEIGHTS))


def _exported(extract, queries):
    folder = _new("simulated")
    for name, query in queries.items():
        (path := folder / f"{name}.parquet").parent.mkdir(parents=True, exist_ok=True)
        extract.query(query).df().to_parquet(path)
    return folder


def omop(extract):
    """The people and their lab results, as OMOP tables."""
    return _exported(
        extract,
        {
            "person": """SELECT person AS person_id, year(birth) AS year_of_birth,
                if(sex = 'male', 8507, 8532) AS gender_concept_id FROM people""",
            "measurement": """SELECT person AS person_id, date AS measurement_date,
                0 AS measurement_concept_id, test::TEXT AS measurement_source_value,
                value AS value_as_number FROM labs""",
        },
    )


def meds(extract):
    """The people and their lab results, as MEDS events."""
    events = """
        SELECT person AS subject_id, date::TIMESTAMP AS time, 'LAB//' || test AS code,
            value AS numeric_value FROM labs
        UNION ALL SELECT person, birth, 'MEDS_BIRTH', NULL FROM people
        UNION ALL SELECT person, NULL, 'GENDER//' || upper(left(sex::TEXT, 1)), NULL FROM people
    """
    return _exported(extract, {"data/0": events})


def carriers(count, rng):
    """So many people, and about as many calls: drivers, uncertain variants and inherited ones."""
    generator = np.random.default_rng(rng)
    names = ["DNMT3A R882H", "TET2 Q916*", "JAK2 V617F", "PPM1D R552*", "TP53 E11Q", "TP53 P72R"]
    ids = np.char.add("P", np.arange(count).astype(str))
    sexes = generator.choice(["male", "female"], count)
    people = pd.DataFrame({"person": ids, "age": generator.integers(40, 80, count), "sex": sexes})
    changes = generator.choice([name.split() for name in names], count)
    variants = pd.DataFrame(changes, columns=["gene", "variant"])
    variants = variants.assign(person=generator.choice(ids, count)).drop_duplicates()
    return people, variants.assign(vaf=generator.uniform(0.005, 0.4, len(variants)))
