"""The habits of annotators, R, spreadsheets and journals. All values are made up."""

import pandas as pd
import pytest

from hemaclone import io, mpn


def upload(text, name="table.csv"):
    return io.Upload(name, text.encode())


def rows(frame, names):
    return frame[names.split()].to_numpy().tolist()


TRAJECTORY = [["A", 70, "TET2", 0.1], ["A", 73, "TET2", 0.2]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "text",
    [
        '"Patient","Gene","X70","X73"\n"A","TET2",0.1,0.2',
        "Patient,Gene,Age,,VAF,\n,,T1,T2,T1,T2\nA,TET2,70,73,0.1,0.2",
        ",,Visit 1,,Visit 2,\nPatient,Gene,Age,VAF,Age,VAF\nA,TET2,70,0.1,73,0.2",
        "Patient,Gene,Age,VAF,Age at follow-up,VAF at follow-up\nA,TET2,70,0.1,73,0.2",
        "Patient,Gene,Age 1,Age 2,Age 3,VAF 1,VAF 2,VAF 3\nA,TET2,67,70,73,not done,0.1,0.2",
        "Patient,Age,Gene,VAF\nA,70,TET2,0.1\nPatient,Age,Gene,VAF\nA,73,TET2,0.2",
        "Patient,Baseline age,Months,Gene,VAF\nA,70,0,TET2,0.1\nA,70,36,TET2,0.2",
        "UPN,Age (years)a,Gene,VAF*\nA,70,TET2†,0·1\nA,73,TET2*,0·2",
        "Patient,Baseline age,Date,Gene,VAF\nA,70,2020-01-01,TET2,0.1\nA,70,2023-01-01,TET2,0.2",
        "Patient,Age at diagnosis,DOB,Date,Gene,VAF\n"
        "A,60,1950-01-01,2020-01-01,TET2,0.1\nA,60,1950-01-01,2023-01-01,TET2,0.2",
    ],
)
def test_one_trajectory_however_it_is_laid_out(text):
    variants = io.read_variants(upload(text)).round({"age": 1})
    assert rows(variants, "person age gene vaf") == TRAJECTORY


def test_merged_cells_count_for_each_of_their_rows(tmp_path):
    with pd.ExcelWriter(tmp_path / "merged.xlsx") as book:
        frame = pd.DataFrame(TRAJECTORY, columns=["Patient", "Age", "Gene", "VAF"])
        frame.set_index(["Patient", "Gene", "Age"]).to_excel(book, merge_cells=True, startrow=2)
    assert rows(io.read_variants(tmp_path / "merged.xlsx"), "person age gene vaf") == TRAJECTORY


@pytest.mark.parametrize(
    ("reader", "text", "message"),
    [
        (io.read_variants, "Patient,Gene,VAF\nA,TET2,0.1\n,JAK2,0.2", "row 3.*names no one"),
        (io.read_variants, "Gene,VAF....\nTET2,0.8", "may be a percentage, since R"),
        (io.read_variants, "Gene,UAO,UAO\nTET2,3,4", "could each be unique_alt_reads"),
        (
            io.read_variants,
            "Patient,Age,Date,Gene\nA,70,2020-01-01,TET2\nA,70,2023-01-01,TET2",
            "row 3, column 'Date'.*has the same age",
        ),
        (io.read_variants, "ID,Age,Months,Gene\nA,70,0,TET2\nA,70,24,TET2", "has the same age"),
        (io.read_variants, "ID,VAF 1,VAF 2\nA,0.1,0.2", "are 'ID', 'VAF 1' and 'VAF 2'. Name"),
        (io.read_people, "ID,Neutrophils,WBC\nA,60,7\nB,4,8", "more than the white cell count"),
        (mpn.read_patients, "Age,Mutation,VAF\n70,V617F,12\n60,CALR type 1,30", "a second gene"),
        (mpn.read_patients, "Age,JAK2 VAF,CALR VAF\n70,12,\n60,,30", "could each be vaf"),
    ],
)
def test_what_would_be_misread_is_refused(reader, text, message):
    with pytest.raises(io.InputError, match=message):
        reader(upload(text))


def test_a_visit_that_is_not_taken_is_named():
    with pytest.warns(io.SetAsideWarning, match="Did not take column 'VAF.1'"):
        io.read_variants(upload("Gene,VAF,VAF.1\nTET2,0.1,0.2"))


@pytest.mark.parametrize(
    ("text", "name"),
    [
        *[(text, "V617F") for text in ("JAK2V617F", "JAK2-V617F", "pV617F", "p.V617F†")],
        *[(text, "V617F") for text in ("V617F (c.1849G>T)", "Val 617 Phe", "p.Val617 Phe")],
        *[(text, "c.1849G>T") for text in ("c.1849 G>T", "c.1849G > T")],
        ("p.R882H/p.R882C", "R882H;R882C"),
        ("NP_536350.2:p.Arg844Cys|NP_000507.1:p.Arg201Cys", "R201C"),
    ],
)
def test_changes_as_they_are_typed(text, name):
    assert io.normalise_variant(text) == name


@pytest.mark.parametrize(
    ("entries", "name"),
    [
        (["NM_080425.3|p.Arg844Cys", "NM_000516.5|p.Arg201Cys"], "R201C"),
        (["ENST00000371100.4|p.Arg844Cys", "ENST00000371085.3|p.Arg201Cys"], "R201C"),
        (["T1|p.Arg187Cys", "T2|p.Arg201Cys"], "R201C"),
    ],
)
def test_a_vcf_numbers_a_change_as_a_table_does(entries, name):
    fields = "Allele | Annotation | Gene_Name | Feature_ID | HGVS.p"
    annotation = ",".join(f"T|missense_variant|GNAS|{entry}" for entry in entries)
    text = (
        "##fileformat=VCFv4.2\n##INFO=<ID=ANN,Number=.,Type=String,"
        f"Description=\"Functional annotations: '{fields}' \">\n"
    ) + (
        "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT S\n"
        f"20 5 . C T . PASS ANN={annotation} GT:AD 0/1:90,10\n"
    ).replace(" ", "\t")
    assert list(io.read_variants(upload(text))["variant"]) == [name]


def test_gnomads_af_is_never_the_vaf():
    text = "Gene.refGene,AF,AF_raw,AF,AF_popmax\nTET2,0.0001,0.0001,0.0002,0.0003"
    assert io.read_variants(upload(text)).to_dict("list") == {
        "gene": ["TET2"],
        "population_af": [0.0001],
    }


def test_funcotator_files():
    text = (
        "Hugo_Symbol,Reference_Allele,Tumor_Seq_Allele1,Tumor_Seq_Allele2,Tumor_Sample_Barcode,"
        "t_alt_count,t_ref_count,DP\nTET2,C,T,C,__UNKNOWN__,10,90,250"
    )
    variants = io.read_variants([upload(text, "a.maf"), upload(text, "b.maf")])
    assert rows(variants, "person vaf alt") == [["a", 0.1, "T"], ["b", 0.1, "T"]]


def test_a_column_written_twice_is_one():
    assert list(io.read_variants(upload("Gene,UAO,UAO\nTET2,3,3"))["unique_alt_reads"]) == [3]


@pytest.mark.parametrize(
    "text",
    [
        "eid;Age at recruitment;Sex (M/F);Hb (mmol/L)\n1;70;F;8,1",
        "ID;Age;Sex (1=male, 2=female);Hb\n1;70;2;13,05",
        "ID;Age at baseline;Sex (F=1, M=0);Hb\n1;70;1;13,05",
    ],
)
def test_people(text):
    people = io.read_people(upload(text)).round(2)
    assert rows(people, "person age sex haemoglobin") == [["1", 70, "female", 13.05]]


def test_one_driver_in_several_spellings_and_a_summary():
    text = (
        "Driver,Age,JAK2 V617F (%)\nJAK2 V617F,70,12\nJAK2,60,30\n"
        "Median (range),65 (60-70),21 (12-30)"
    )
    with pytest.warns(io.SetAsideWarning, match="a summary"):
        assert rows(mpn.read_patients(upload(text)), "age vaf") == [[70, 0.12], [60, 0.3]]


@pytest.mark.parametrize("text", ["p.R882H p.R736C", "R882H R736C", "p.Arg882His p.Arg736Cys"])
def test_two_changes_with_only_a_space_between_are_both_kept(text):
    assert io.normalise_variant(text) == "R882H;R736C"


def test_an_unlabelled_row_of_means_is_no_patient():
    with pytest.warns(io.SetAsideWarning, match="a summary"):
        patients = mpn.read_patients(upload("person,age,vaf\nA,50,0.1\nB,70,0.3\n,60,0.2"))
    assert rows(patients, "person") == [["A"], ["B"]]
