"""What a file, a user or a saved model declares is taken as written."""

import io

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from streamcredal.errors import InputError
from streamcredal.files.tables import Expected
from streamcredal.schema.rules import ReadingRules

FRAME = pd.DataFrame(
    {
        "region": ["NA", "EU", None, "NA"],
        "allele": ["Bb", "BB", "bb", "Bb"],
        "dx": ["Rr", "RR", "NA", None],
    }
)
ARFF = """@attribute region {NA,EU,AS}
@attribute allele {BB,Bb,bb}
@attribute dx {RR,Rr,rr,NA}
@data
""" + FRAME.to_csv(index=False, header=False, na_rep="?")
PARQUET = (
    FRAME.astype("category")
    .astype({"region": pd.CategoricalDtype(["NA", "EU", "AS"])})
    .to_parquet()
)


@pytest.mark.parametrize(
    ("name", "content"), [("t.arff", ARFF), ("t.parquet", PARQUET)], ids=["arff", "parquet"]
)
def test_a_files_declarations(read, name, content):
    found = read(name, content)
    assert found.columns == {"region": ["NA", "EU", None, "NA"], "allele": list(FRAME.allele)}
    assert found.labels == ["Rr", "RR", "NA", None]
    assert found.table.classes == ["NA", "RR", "Rr"]
    assert found.table.nominal == {"region": ["NA", "EU", "AS"], "allele": []}
    assert found.table.values_met == {"region": ["AS", "EU", "NA"], "allele": ["BB", "Bb", "bb"]}
    assert found.table.rules.keep_case == ("allele",)


def test_a_class_that_no_row_has_is_left_out_with_a_notice(read):
    assert "not among the classes: 'rr'" in read("t.arff", ARFF).notices


def test_the_user_overrules_the_file(read):
    found = read("t.arff", ARFF + "EU,bb,rr\nEU,bb,B", missing=["EU"], ignore_case=["allele", "dx"])
    assert found.columns == {"region": ["NA", None, None, "NA", None, None], "allele": ["Bb"] * 6}
    assert found.labels == ["Rr", "Rr", None, None, "Rr", "B"]


def test_numbers_as_categories_are_nominal(read):
    frame = pd.DataFrame({"stage": pd.Categorical([3, 1, 3]), "dx": list("ABA")})
    assert read("t.parquet", frame.to_parquet()).table.values_met == {"stage": [1, 3]}


def test_labels_in_another_case_are_merged_with_a_notice_unless_case_is_kept(read):
    content = "x,dx\n1,Rr\n1,RR\n2,RR\n2,B\n"
    merged, kept = read("t.csv", content), read("t.csv", content, keep_case=["DX"])
    assert merged.labels == ["RR", "RR", "RR", "B"]
    assert "'Rr' as 'RR'" in merged.notices
    assert (kept.labels, kept.notices) == (["Rr", "RR", "RR", "B"], "")


@pytest.mark.parametrize(
    "content",
    [
        "x,g,dx\n.5,1,0\n.5,1.0,0.0\n.5,2,0\n.5,2.0,1\n",
        "x;g;dx\n,5;1;0\n,5;1,0;0,0\n,5;2;0\n,5;2,0;1\n",
    ],
)
def test_a_whole_number_is_one_label_or_code_with_or_without_its_point(read, content):
    found = read("t.csv", content, nominal=["g"])
    assert (found.labels, found.columns["g"]) == (["0", "0", "0", "1"], ["1", "1", "2", "2"])
    assert found.notices == ""


def test_a_configurations_declarations(read):
    expected = Expected(
        classes=["NA", "RR", "Rr"], features={"Region": ["NA", "EU"]}, complete=True
    )
    found = read("t.csv", FRAME.to_csv(index=False), expected)
    assert found.columns == {"Region": ["NA", "EU", None, "NA"]}
    assert found.labels == ["Rr", "RR", "NA", None]


SAVED = Expected(
    ReadingRules("dx", "case", [-9], ["notes", "gone"], ["site"], ["allele"]),
    ["A", "B"],
    {"x": None, "site": [], "allele": []},
)
LATER = "CASE,X,Site,ALLELE,Notes,DX\nc1,-9.0,Leeds,Bb,n,a\nc2,-1,LEEDS,BB,m,B\n"


def test_a_saved_models_rules_apply_to_columns_in_any_case(read):
    found = read("t.csv", LATER, SAVED, target=None)
    assert found.columns == {"x": [None, -1], "site": ["Leeds"] * 2, "allele": ["Bb", "BB"]}
    assert (found.labels, found.ids()) == (["A", "B"], ["c1", "c2"])
    assert found.table.rules == SAVED.rules


def test_a_rule_given_again_holds_over_the_saved_one(read):
    found = read(
        "t.csv", LATER, SAVED, keep_case=["SITE"], missing=["-1"], features=["notes", "case"]
    )
    assert found.columns["site"] == ["Leeds", "LEEDS"]
    assert (found.columns["x"], found.columns["notes"]) == ([None, None], ["n", "m"])
    assert found.table.rules.not_features == {"dx", "gone"}


def test_repeated_headers_can_all_be_ignored(read):
    content = "Done?,x,Done?,dx,Done?\ny,1,n,A,y\nn,2,n,B,y\n"
    with pytest.raises(InputError, match=r"--ignore 'Done\?'"):
        read("t.csv", content)
    found = read("t.csv", content, ignore=["done?"])
    assert found.columns == {"x": [1, 2]}
    assert read("t.csv", content, Expected(found.table.rules)).columns == {"x": [1, 2]}
    with pytest.raises(InputError, match="more than one column is named 'dx'"):
        read("t.csv", content.replace("x,Done?", "x,dx", 1), ignore=["Done?"])


def test_repeated_parquet_columns_can_be_ignored(read):
    notes = [f"note {i}" for i in range(4000)]
    columns = [notes, notes, [0.5] * 4000, ["A", "B"] * 2000]
    buffer = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(columns, names=["n", "n", "x", "dx"]), buffer)
    assert read("t.parquet", buffer.getvalue(), ignore=["n"]).columns == {"x": [0.5] * 4000}
