"""Each gene, lesion, blood count and result has one meaning, wherever it is read."""

import itertools

import numpy as np
import pandas as pd
import pytest

from hemaclone import io, subgroups, vocabulary
from hemaclone.ehr.readers.lab_names import LabNames
from hemaclone.subgroups import eln
from hemaclone.text import key
from hemaclone.vocabulary import OLD_SYMBOLS


@pytest.mark.parametrize(("old", "symbol"), OLD_SYMBOLS.items())
def test_an_old_symbol_is_the_gene_as_a_cell_a_header_and_typed(old, symbol):
    assert vocabulary.normalise_gene(old.lower()) == vocabulary.normalise_gene(symbol) == symbol
    assert vocabulary.name_key(old) == vocabulary.name_key(symbol)
    assert {old, symbol} <= {*vocabulary.headers_for(old)} == {*vocabulary.headers_for(symbol)}
    assert io.read_mutations(f"{old} 5%")["gene"].tolist() == [symbol]


def test_no_header_could_be_two_lesions():
    names = {*vocabulary.LESIONS, *OLD_SYMBOLS.values()}
    headers = [each for name in names for each in {*map(key, vocabulary.headers_for(name))}]
    assert len(headers) == len(set(headers))
    assert not {"7", "8", "y"} & set(headers)
    assert vocabulary.name_key("+8") != vocabulary.name_key("−8")


@pytest.mark.parametrize("header", ["SRSF2", "SFRS2", "AML1", "p53", "MLL rearranged"])
def test_old_symbols_are_adverse_in_eln(header):
    ours = vocabulary.headers_for(header)[0]
    patient = {name: 0 for name in eln.INPUTS if name != ours} | {header: 1, "TP53maxvaf": 0.4}
    found = subgroups.eln_2022(pd.DataFrame([patient])).iloc[0]
    assert (found["category"], found["best"], found["not_assessed"]) == ("Adverse", "Adverse", "")


def test_the_shipped_subgroups_know_old_symbols():
    new = pd.DataFrame({"age": 70, "KMT2C": [0, 1], "SRSF2": 1, "KMT2A_PTD": 0})
    old = new.set_axis(["age", "MLL3", "SFRS2", "MLL-PTD"], axis=1)
    model = subgroups.pretrained()
    pd.testing.assert_frame_equal(model.classify(old), model.classify(new))
    with pytest.raises(io.InputError, match="could each be KMT2C"):
        model.classify(new.assign(MLL3=1))


def test_a_model_saved_with_old_symbols_knows_both(tmp_path):
    cells = np.random.default_rng(0).random((80, 3)) < np.repeat([[0.1], [0.9]], 40, axis=0)
    old = pd.DataFrame(cells.astype(int), columns=["MLL3", "SFRS2", "TET2"])
    subgroups.fit(old, n_clusters=2, rng=0).save(tmp_path / "model.json")
    model = subgroups.Mixture.load(tmp_path / "model.json")
    assert list(model.variables) == list(old)
    new = old.rename(columns=vocabulary.normalise_gene)
    pd.testing.assert_frame_equal(model.classify(new), model.classify(old))


def test_the_words_for_the_three_states_are_apart():
    lists = ["POSITIVE", "NEGATIVE", "BELOW_LIMIT", "NOT_TESTED", "BLANK"]
    words = [{word.lower() for word in getattr(vocabulary, name)} for name in lists]
    assert not any(one & other for one, other in itertools.combinations(words, 2))
    states = [{vocabulary.state_of(word.upper()) for word in each} for each in words]
    assert states == [{"present"}, {"absent"}, {"absent"}, {"not tested"}, {"not tested"}]
    assert [vocabulary.state_of(word) for word in ("-", "none", "low")] == [None] * 3


@pytest.mark.parametrize("name", [field.name for field in io.common.BLOOD_COUNTS])
def test_a_table_of_people_and_a_laboratory_read_a_count_alike(name):
    count = vocabulary.BLOOD_COUNTS[name]
    value = count.maximum / 2
    for spelling, unit in itertools.product(count.spellings.split(", "), count.units):
        for written in (unit.name, unit.symbol, *unit.spellings):
            assert LabNames()(spelling, written) == (count.heading, unit.per)
        table = pd.DataFrame({f"{spelling} ({unit.symbol})": [value * unit.per]})
        assert io.read_people(table)[name].tolist() == [pytest.approx(value)]
