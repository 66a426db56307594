"""Reading and writing tagged text."""

from contextlib import suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from compound_lib.errors import DataWarning, InputError
from compound_lib.tagging.formats import tokens
from compound_lib.tagging.formats.output import as_columns, as_conllu
from compound_lib.tagging.formats.tokens import read_tokens

CONLLU = """\
# sent_id = 1
1-2\tWe've\t_\t_\t_\t_\t_\t_\t_\t_
1\tWe\twe\tPRON\tPRP\t_\t2\tnsubj\t_\t_
2\t've\thave\tVERB\t_\t_\t0\troot\t_\t_
2.1\tgot\tget\tVERB\t_\t_\t_\t_\t_\t_
3\t10 000\t_\tNUM\t_\t_\t2\tobj\t_\tSpaceAfter=No

# text = # null
1\t#\t#\tSYM\t_\t_\t0\troot\t_\t_
2\tnull\t_\t_\t_\t_\t1\tdep\t_\t_"""
PAIRS = [
    [("Oh", "INTJ"), (",", "PUNCT"), ('"', "PUNCT"), ("NA", "X")],
    [("#", "SYM"), ("1", "NUM")],
]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tokens") / "mine.txt"

    def read(text, tags=None, **options):
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return read_tokens(path, tags, **options)

    return read


def words_of(file):
    return file.words.groupby(file.starts.cumsum().to_numpy()).agg(list).tolist()


def sentences(file, column=None):
    tags = iter(file.labels(file.choose(column)).fillna("_"))
    return [[(word, next(tags)) for word in sentence] for sentence in words_of(file)]


def columns(pairs, separator):
    return "\n".join("".join(f"{word}{separator}{tag}\n" for word, tag in s) for s in pairs)


@pytest.mark.parametrize(
    "text",
    [
        CONLLU,
        "\ufeff" + CONLLU.replace("\n", "\r\n"),
        CONLLU.replace("\n", "\n\n"),
        CONLLU + "\n\n",
    ],
)
def test_conllu_ranges_empty_nodes_spaces_and_hashes(read, text):
    expected = [("We", "PRON"), ("'ve", "VERB"), ("10 000", "NUM")], [("#", "SYM"), ("null", "_")]
    assert sentences(read(text)) == list(expected)


def test_tagging_conllu_changes_one_column_of_the_words_and_nothing_else(read):
    before, after = CONLLU.split("\n"), as_conllu(read(CONLLU), {"upos": "abcde"}).split("\n")
    after.remove("# text = We've 10 000")
    after.remove("# sent_id = 2")
    assert after[len(before) :] == ["", ""]
    cells = (
        zip(a.split("\t"), b.split("\t"), strict=True) for a, b in zip(before, after, strict=False)
    )
    changes = [(at, new) for row in cells for at, (old, new) in enumerate(row) if old != new]
    assert changes == [(3, tag) for tag in "abcde"]


@pytest.mark.parametrize("separator", ["\t", " ", "   ", ";", ",", "|", " \t"])
@pytest.mark.parametrize("top", ["", "\n\n", "word{}tag\n", "My corpus\n\nToken{}POS\n"])
def test_two_columns_as_people_save_them(read, separator, top):
    assert sentences(read(top.format(separator) + columns(PAIRS, separator))) == PAIRS


def test_a_row_of_empty_quoted_cells_ends_a_sentence(read):
    assert sentences(read('"a","X"\n"",""\n"b","Y"\n')) == [[("a", "X")], [("b", "Y")]]


words = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=6)


@given(st.lists(st.lists(words, min_size=3, max_size=5, unique=True), min_size=1, max_size=4))
def test_any_words_survive_from_lines_to_each_format_and_back(read, lines):
    lines = [["Yes", *line] for line in lines]  # digits alone would be ids
    file = read("\n".join(map(" ".join, lines)), ["TAG"], read_as="tokens")
    tags = {"upos": ["NOUN"] * len(file.words)}
    for write in as_conllu, as_columns:
        assert sentences(read(write(file, tags))) == [[(w, "NOUN") for w in line] for line in lines]


PIECES = [*'\t\n ,;|"#_=-1a', "\n\n", "word", "tag", "B-X", "\ufeff", "\xa0", "\r", "²", "\t_" * 8]


GOOD = "The\tDET\ncat\tNOUN\n\nA\tDET\ndog\tNOUN\n"


@given(st.binary() | st.lists(st.sampled_from(PIECES)).map("".join), st.sampled_from([None, "X"]))
@example(GOOD, None)
@example(GOOD, "X")
@settings(max_examples=400)
def test_any_bytes_give_words_or_a_refusal(read, content, tags):
    if content == GOOD:
        assert words_of(read(content, tags)) == [["The", "cat"], ["A", "dog"]]
    with suppress(InputError):
        file = read(content, tags)
        assert all(file.words) and file.starts.iloc[0]
        assert all(len(file.labels(name)) == len(file.words) for name in file.columns)
        assert as_conllu(file, {"upos": ["X"] * len(file.words)}).endswith("\n\n")


@given(st.lists(st.sampled_from([*" ,;|_=-1a²"]), max_size=9).map("".join), st.integers(1, 3))
def test_a_good_file_is_read_under_any_comment_and_with_any_gaps(read, comment, gaps):
    text = f"# note = {comment}\n" + GOOD.replace("\n\n", "\n" * (1 + gaps))
    assert sentences(read(text)) == [
        [("The", "DET"), ("cat", "NOUN")],
        [("A", "DET"), ("dog", "NOUN")],
    ]


EIGHT = [["The", "cat", "sleeps", "."], ["A", "dog", "barks", "."]]


def laid_out(row, above="", before=""):
    blocks = (
        "".join(row.format(i=i, w=w, s=s) + "\n" for i, w in enumerate(words, 1))
        for s, words in enumerate(EIGHT, 1)
    )
    return above + "\n".join(before.format(s=s) + block for s, block in enumerate(blocks, 1))


LAYOUTS = {
    "four columns": laid_out("{w} NN O O", "-DOCSTART- -X- -X- O\n\n"),
    "tags of another set": laid_out("{w} NN"),
    "an id first": laid_out("{i}\t{w}\tNOUN"),
    "an id and no tag": laid_out("{i}\t{w}"),
    "another header": laid_out("{w}\tO", "Token\tNER\n"),
    "the word last": laid_out("O;{w}", "Label;Word\n"),
    "sentence numbers": laid_out("{s},{w},O", "sentence_id,word,tag\n").replace("\n\n", "\n"),
    "comments": laid_out("{w}", before="# sent_id = {s}\n"),
    "joined files": laid_out("{i}\t{w}" + "\t_" * 8, before="\ufeff# sent_id = {s}\n"),
    "sentences": "The cat sleeps .\nA dog\tbarks .\n",
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_only_the_words_of_a_file_are_tagged(read, name):
    assert words_of(read(LAYOUTS[name], ["NOUN", "VERB"])) == EIGHT


def test_a_tab_in_text_loses_nothing_or_is_refused(read):
    text = "The cat sleeps .\tA dog barks .\n"
    with pytest.raises(InputError, match="--read-as text"):
        read(text, ["NOUN"])
    assert words_of(read(text, ["NOUN"], read_as="text")) == [sum(EIGHT, [])]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('said\tVERB\n""\tPUNCT\nno\tINTJ\n"\tPUNCT\n', ["said", '""', "no", '"']),
        ("The\tDET\n\xa0\tX\ncat\tNOUN\n", ["The", "\xa0", "cat"]),
        ('word,tag\nYes,UH\n",",","\ncats,NNS\n', ["Yes", ",", "cats"]),
        ("pa\u030a\tADP\nva\u0308g\tNOUN\n", ["pa\u030a", "va\u0308g"]),
    ],
)
def test_odd_words_stay_as_they_came(read, text, found):
    assert words_of(read(text)) == [found]


def test_comments_are_written_back_with_their_sentences(read):
    file = read(LAYOUTS["comments"], ["X"])
    assert (
        as_columns(file, {"tag": "X" * 8}) == laid_out("{w}\tX", before="# sent_id = {s}\n") + "\n"
    )
    assert "\n\n# sent_id = 2\n# text = A dog barks .\n1\tA\t" in as_conllu(file, {"upos": "X" * 8})


FEATURES = "1\ther\t_\tPRON\tP\tCase=Acc|Number=Sing\t0\troot\t_\tname=B-PER\n"
FEATURES += "2\t!\t_\tX\tY\t_\t1\tdep\t_\t_"


@pytest.mark.parametrize(
    ("column", "tags"),
    [
        ("5", ["P", "Y"]),
        ("DepRel", ["root", "dep"]),
        ("feats", ["Case=Acc|Number=Sing", "_"]),
        ("feats:case", ["Acc", "_"]),
        ("misc:name", ["B-PER", "O"]),
    ],
)
def test_a_column_by_number_name_or_key(read, column, tags):
    assert [tag for _, tag in sentences(read(FEATURES), column)[0]] == tags


def test_a_tag_replaces_one_feature_and_leaves_the_others(read):
    lines = as_conllu(read(FEATURES), {"feats:Case": ["_", "Gen"]}).split("\n")
    assert [line.split("\t")[5] for line in lines[2:4]] == ["Number=Sing", "Case=Gen"]


def test_among_several_columns_none_is_guessed(read):
    file = read("word\tpos\tner\nAda\tPROPN\tB-PER\n")
    for column in None, "chunk", "1":
        with pytest.raises(InputError, match=r"pos \(2\), ner \(3\)"):
            file.choose(column)


def test_sentences_of_two_words_are_not_taken_for_words_and_tags(read):
    assert [*map(len, words_of(read("Dogs bark\nCats purr\n", ["NOUN"])))] == [2, 2]
    assert sentences(read("Dogs NOUN\nCats NOUN\n", ["NOUN"])) == [
        [("Dogs", "NOUN"), ("Cats", "NOUN")]
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CONLLU.replace("\tPRP", ""), "line 3: CoNLL-U has 10 tab-separated columns, not 9"),
        (CONLLU.replace("3\t10", "7\t10"), "line 6: expected the id 3"),
        (CONLLU.replace("2\tobj", "x\tobj"), "line 6: expected a word"),
        ("a\tX\nb\tY\nc\n", "line 3: expected a word and a tag"),
        ("My corpus\n\na\tX\nb\tY\n", "line 1: .* # before a title"),
        ("\nThis is plain text .\nSo is this .\nYes .\n", "line 2: expected CoNLL-U"),
        (b"a\tX\n\xe9\tY\n", "line 2: not UTF-8"),
        ("My corpus\t\na\tX\nb\tY\n", "line 1: .* # before a title"),
        (" \n", "is empty"),
        ("word,tag\nYes,UH\n,,,\ncats,NNS\n", "line 3: this is an empty row, or the word ','"),
        ("a\tX\n" * 10_001, "line 1: a sentence of 10,001 words"),
    ],
    ids=range(11),
)
def test_bad_input_names_the_file_and_the_line(read, text, message):
    with pytest.raises(InputError, match=f"mine.txt,? {message}"):
        read(text)


def test_a_header_with_no_known_name_is_announced(read):
    with pytest.warns(DataWarning, match="line 1 is taken for a header: ord, klasse"):
        assert words_of(read("ord\tklasse\nen\tDET\nkat\tNOUN\n")) == [["en", "kat"]]


def test_tags_are_not_tagged_as_words(read):
    with pytest.raises(InputError, match="Put the word first"):
        read("DET\ta\nNOUN\tcat\nVERB\tsits\n", ["DET", "NOUN", "VERB"])


def test_too_many_lines_are_refused(read, monkeypatch):
    monkeypatch.setattr(tokens, "MOST_LINES", 5)
    with pytest.raises(InputError, match="more than 5 lines"):
        read(CONLLU)
