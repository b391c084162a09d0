import json

from click.testing import CliRunner

from poolhouse.cli import main

BILINGUAL = "<top><num>051<EN-title>Owls<DE-title>Eulen\n<source>zoo</top>"


def invoke_convert(*args, stdin):
    return CliRunner().invoke(main, ["convert", *args, "-"], input=stdin)


def test_topics_are_printed_one_a_line_with_their_translations():
    printed = invoke_convert("topics", stdin=BILINGUAL).stdout
    assert json.loads(printed) == {
        "id": "051",
        "title": "Owls",
        "language": "en",
        "source": "zoo",
        "translations": [{"title": "Eulen", "language": "de"}],
    }
    options = ["--language", "German", "--to", "tsv", "--strip-zeros"]
    expected = "id\ttitle\tlanguage\tsource\n51\tEulen\tde\tzoo\n"
    assert invoke_convert("topics", *options, stdin=printed).stdout == expected


def test_documents_go_to_standard_output_and_warnings_to_standard_error():
    stdin = "<DOC><DOCNO>1</DOCNO><HL>Été</HL><TEXT>à Genève</TEXT></DOC>".encode("cp1252")
    result = invoke_convert("documents", "--language", "fr", stdin=stdin)
    assert result.stdout == '{"id": "1", "text": "à Genève", "title": "Été", "language": "fr"}\n'
    assert "warning: is not Unicode, and was read as cp1252" in result.stderr


def test_qrels_are_printed_in_four_columns():
    assert (
        invoke_convert("qrels", stdin="query-id\tcorpus-id\tscore\n01\td\t2\n").stdout
        == "01 0 d 2\n"
    )


def test_refused_input_exits_2_with_its_line():
    result = invoke_convert("topics", stdin="1\ta\n1\tb\n")
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.startswith("stdin:2: topic 1 is already at line 1")


def test_unknown_language_is_a_usage_error():
    result = invoke_convert("topics", "--language", "Elvish", stdin=BILINGUAL)
    assert result.exit_code == 2
    assert "Elvish is not a known language" in result.stderr
