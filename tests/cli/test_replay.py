from streamcredal.cli import main
from streamcredal.files import delimited


def test_a_bad_id_late_in_the_file_is_found_before_any_row_is_sent(
    cli, capfd, monkeypatch, tmp_path
):
    table, config = tmp_path / "t.csv", tmp_path / "c.toml"
    rows = ["id,age,dx", *(f"p{n},{60 + n % 7},{'AB'[n % 2]}" for n in range(100))]
    table.write_text("\n".join(rows))
    config.write_text(cli("init", table, "--target", "dx"))
    table.write_text("\n".join([*rows, "1.23457E+15,70,A"]))
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 256)
    assert main(["replay", str(table), str(config), "--stdout"]) == 1
    sent, complaint = capfd.readouterr()
    assert sent == ""
    assert "t.csv: data row 101" in complaint
