"""Control codes in users' text never reach a terminal."""

import sys

import pytest

from topicflow.cli.display import data_output, print_json_lines, print_lines, print_table

# Escape, the one-byte start of a sequence, a carriage return and a right-to-left override.
CODES = "\x1b\x9b\r\u202e"


@pytest.mark.parametrize("flags", [[], ["--text", "missing"]], ids=["note", "error"])
def test_names_of_columns_and_files_are_spelt_out(cli, tmp_path, flags):
    source = tmp_path / f"in{CODES}.csv"
    source.write_text(f'id,"{CODES}body"\n1,some words in a column\n', encoding="utf-8", newline="")
    err = cli("ingest", source, *flags).err
    assert r"in\x1b\x9b\r\u202e.csv" in err
    assert not set(CODES) & set(err)


def test_lines_tables_and_their_headers_hold_no_codes(capsys):
    print_lines(f"name{CODES}\udc9b")
    print_table([f"head{CODES}"], [[f"cell{CODES}"]])
    out = capsys.readouterr().out
    assert "head" in out
    assert not set(CODES) & set(out)


def test_data_is_exact_in_a_pipe_and_spelt_out_on_a_terminal(capsys, monkeypatch):
    data_output().write(CODES)
    print_json_lines([{"text": "\x9b"}])
    assert capsys.readouterr().out == CODES + '{"text": "\\u009b"}\n'
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    data_output().write(f"{CODES},b\r\n")
    assert capsys.readouterr().out == r"\x1b\x9b\r\u202e,b" + "\n"
