import pytest

from streamcredal.errors import InputError
from streamcredal.files import text
from streamcredal.files.arff import Arff

HEADER = r"""% A comment, with @data in it
@RELATION 'a clinic'
@attribute "heart rate"	REAL [0, 300] % beats
  @attribute ward{east,'far west', "Pick's", '5\%', 'a,b', 'x\ty'}
@attribute dx { AD VD }
@DATA % the rows
"""


@pytest.mark.parametrize(
    ("row", "values"),
    [
        ("61.5,east,VD", (61.5, "east", "VD")),
        ("61.5,east,VD,", (61.5, "east", "VD")),
        ("61.5\teast\tVD", (61.5, "east", "VD")),
        ("  61.5   'far west' VD ", (61.5, "far west", "VD")),
        ("61.5,east,VD % seen twice, it's {odd}", (61.5, "east", "VD")),
        ("61.5,east,VD%x", (61.5, "east", "VD")),
        ("%1,east,AD\n  % 1,east,AD\n\n61.5,east,VD", (61.5, "east", "VD")),
        ("""'61.5',"Pick's",'VD'""", (61.5, "Pick's", "VD")),
        (r"61.5,'Pick\'s',VD", (61.5, "Pick's", "VD")),
        (r"61.5,'5\%',VD", (61.5, "5%", "VD")),
        ("61.5, '5%', VD", (61.5, "5%", "VD")),
        (r"61.5,'x\ty',VD", (61.5, "x\ty", "VD")),
        ("61.5, 'a,b', VD", (61.5, "a,b", "VD")),
        ("?, ?, VD", (None, None, "VD")),
        ("1,far west,VD % Weka would refuse it", (1, "far west", "VD")),
        ("1,,VD % and this", (1, None, "VD")),
        ("{2 VD}", (0, "east", "VD")),
        ("{0 ?, 1 'a,b',2 VD} % sparse", (None, "a,b", "VD")),
        ("{0 3,1 east,2 VD}", (3, "east", "VD")),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_row_is_read_as_weka_reads_it(read, row, values, line_end):
    found = read("t.arff", f"{HEADER}70,east,AD\n{row}".replace("\n", line_end))
    rows = zip(found.columns["heart rate"], found.columns["ward"], found.labels, strict=True)
    assert list(rows) == [(70, "east", "AD"), values]


def test_an_absent_class_is_the_first(read):
    assert read("t.arff", HEADER + "{}\n{2 VD}\n").labels == ["AD", "VD"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (HEADER + "1,east,AD\n2,east,VD,{0.5}", "data row 2: .*instance weight"),
        (HEADER + "1,east,AD\n2,east,{3}", "instance weight"),
        (HEADER + "{0 1}, {2}", "instance weight"),
        (HEADER + "1,east", "data row 1: ragged row"),
        (HEADER + "{0 1, 3 AD}", "indices must rise"),
        (HEADER + "{1 east, 0 1}", "indices must rise"),
        (HEADER + "{0 1", "pairs"),
        (HEADER + "1,'east,AD", "quote is left open"),
        (HEADER + "1,east,AD\n2,north,VD", "data row 2: 'north' .* not among those declared"),
        (HEADER + "1,east,AD\n2,EAST,VD", "--ignore-case 'ward'"),
        (HEADER + "1,east,AD\n2,east,DLB", "data row 2: 'DLB' is not one of the classes"),
        (HEADER + "high,east,AD\nlow,east,VD", "'high' is not a finite number"),
        (HEADER + "% nothing", "no rows"),
        (HEADER.replace("REAL [0, 300]", "relational"), "'heart rate' is a relational attribute"),
        (HEADER.replace("[0, 300]", "{2}"), "attribute weight"),
    ],
    ids=lambda value: value[-25:],
)
def test_what_is_not_read_is_refused_by_name(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read("t.arff", content)


def test_strings_are_nominal_and_dates_can_be_left_out(read):
    header = "@attribute zip string\n@attribute seen date 'yyyy-MM-dd HH:mm'\n@attribute dx {A,B}\n"
    rows = [f"0{i % 3},'2020-01-{i + 1:02} 09:30',{'AB'[i % 2]}\n" for i in range(30)]
    content = f"{header}@data\n{''.join(rows)}"
    with pytest.raises(InputError, match="--ignore 'seen'"):
        read("t.arff", content)
    assert read("t.arff", content, ignore=["seen"]).table.values_met == {"zip": ["00", "01", "02"]}


def test_unquoted_spaces_between_commas(read):
    content = "@attribute r {very high, low}\n@attribute dx {A,B}\n@data\nvery high,A\nlow,B\n"
    assert read("t.arff", content).columns == {"r": ["very high", "low"]}


def test_a_quoted_question_mark_can_be_a_value(read):
    content = "@attribute r {'?',x}\n@attribute dx {A,B}\n@data\n'?',A\n?,B\n"
    assert read("t.arff", content).columns == {"r": ["?", None]}


@pytest.mark.parametrize("row", ["1,east,VD", "1,east,VD,", r"1,'5\%','VD'", "% a\n1,east,VD"])
def test_usual_rows_are_left_to_arrow(read, monkeypatch, row):
    monkeypatch.delattr(Arff, "_split_by_line")
    found = read("t.arff", f"{HEADER}{row}\n{row.replace('VD', 'AD')}\n")
    assert found.labels == ["VD", "AD"]


def test_blocks_may_end_anywhere(read, monkeypatch):
    content = (HEADER + "1,east,AD\n{2 VD}\n% é\n2 'a,b' AD\n" * 20).replace("\n", "\r\n")
    whole = read("t.arff", content)
    for size in range(80, 100):
        monkeypatch.setattr(text, "MAX_RECORD_BYTES", size)
        found = read("t.arff", content)
        assert (found.columns, found.labels) == (whole.columns, whole.labels)
