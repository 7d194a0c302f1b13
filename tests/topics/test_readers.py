import csv
import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sylbus.errors import InputError
from sylbus.topics import Example, read_examples, text_transcripts

PAIRS = [("billing", "my bill, it's wrong"), ("hours", "when do you open")]
JSON = [json.dumps({"topic": topic, "text": text}) for topic, text in PAIRS]


def read(folder, name, content):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_examples(path)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", "\n\n".join(JSON)),
        ("a.JSONL.gz", gzip.compress("\n".join(JSON).encode())),
        ("a.json", f"[\n{JSON[0]},\n{JSON[1]}\n]"),
        ("a.csv", 'topic,text\nbilling,"my bill, it\'s wrong"\nhours,when do you open'),
        (
            "a.csv",
            "\ufeffText ; Label;\r\nmy bill, it's wrong;billing;\r\n;;\r\nwhen do you open;hours;",
        ),
        (
            "a.tsv",
            "Transcript\n\ntopic\ttext\nbilling\tmy bill, it's wrong\nhours\twhen do you open",
        ),
        ("a.yaml", "billing:\n  - my bill, it's wrong\nhours: [when do you open]"),
        (
            "a.yml",
            "topics:\n  billing:\n    - my bill, it's wrong\n  hours:\n    - when do you open",
        ),
    ],
)
def test_every_form_gives_the_same_examples(tmp_path, name, content):
    assert [(e.topic, e.text) for e in read(tmp_path, name, content)] == PAIRS


def test_every_field_of_a_manifest(tmp_path):
    content = "id,topic,audio,channel,start,end,group,split\n7,a,x/y.wav,1,0.5,2,g,Test"
    expected = Example("7", "a", None, tmp_path / "x/y.wav", 1, 0.5, 2.0, "g", "test")
    assert read(tmp_path, "m.csv", content) == [expected]


def test_parts_of_one_recording_share_a_group_and_take_its_name(tmp_path):
    first, second = read(tmp_path, "m.csv", "audio,channel\ncall.wav,0\ncall.wav,1")
    assert first.group == second.group
    assert first.id != second.id and first.id.startswith("call")


def test_yaml_keeps_names_as_text_and_joins_a_topic_named_twice(tmp_path):
    examples = read(tmp_path, "t.yaml", "no: [nope]\n404: [007]\nNo: [never]")
    assert [(e.topic, e.text) for e in examples] == [
        ("no", "nope"),
        ("404", "007"),
        ("no", "never"),
    ]


def test_a_folder_for_each_topic(tmp_path):
    names = ["README.md", "a/1.txt", "a/.DS_Store", "a/old/2.wav", "b/1.wav", "b/1.txt", ".git/x"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("words")
    assert read_examples(tmp_path) == [
        Example("a/1.txt", "a", "words"),
        Example("a/old/2.wav", "a", audio=tmp_path / "a/old/2.wav"),
        Example("b/1.wav", "b", "words", tmp_path / "b/1.wav"),
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "needs a header row"),
        ("a.csv", "topic,text\n", "holds no examples"),
        ("a.csv", "topic,text\na,my bill, it's wrong", "line 2: more cells than columns"),
        ("a.csv", 'topic,text\na,"never closed\nb,lost row', "bad CSV"),
        ("a.csv", "topic,text,Text\na,b,c", "two columns named 'text'"),
        ("a.csv", "topic;audio;start\na;b.wav;1,5", "line 2: `start` is '1,5'"),
        ("a.csv", "audio,start,end\nb.wav,2,1", "`end` must come after"),
        ("a.csv", "topic,text\na,caf\xe9".encode("latin-1"), "not UTF-8"),
        ("a.csv", "id,text\n1,a\n1,b", "two examples have the id '1'"),
        ("a.jsonl", JSON[0] + "\n{oops", "line 2: not JSON"),
        ("a.jsonl", '{"topic": "a"}', "neither `text` nor `audio`"),
        ("a.jsonl", '{"topic": ["a", "b"], "text": "c"}', "`topic` must be one value"),
        ("a.jsonl.gz", "plain", "damaged gzip"),
        ("a.yaml", "- just a list", "each topic's name"),
        ("a.yaml", "a:\n  - note: this", "line 2: put quotes"),
        ("a.yaml", "a: [b\n", "not valid YAML"),
        ("a.yaml", "a: []", "'a' has no phrases"),
        ("a.xlsx", "PK", "save its sheet as CSV"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, name, content)


CELL = st.text("ab ,;\t\"'\n|é", min_size=1).map(str.strip).filter(bool)


@given(st.lists(CELL, min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_whatever_a_spreadsheet_writes_is_read_back(tmp_path_factory, texts, delimiter):
    path = tmp_path_factory.getbasetemp() / "sheet.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows(
            [("topic", "text"), *(("t", x) for x in texts)]
        )
    assert [example.text for example in read_examples(path)] == texts


def test_text_becomes_utterances_in_order_and_loses_no_word():
    utterances = list(text_transcripts("first line\n\n" + "word " * 150))
    assert [len(utterance.words) for utterance in utterances] == [2, 60, 60, 30]
    assert utterances[0].syllables[-1].end == utterances[1].syllables[0].start


def test_a_transcript_joins_its_recording_in_any_letter_case(tmp_path):
    (tmp_path / "billing").mkdir()
    (tmp_path / "billing" / "CALL.WAV").write_bytes(b"")
    (tmp_path / "billing" / "call.TXT").write_text("my bill")
    (example,) = read_examples(tmp_path)
    assert (example.text, example.audio.name) == ("my bill", "CALL.WAV")
