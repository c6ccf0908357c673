"""A key that is given to an agent reaches it, and nothing that is printed or saved."""

import zipfile
from pathlib import Path

import pytest

import sparring
from sparring.core.options import without_secrets

KEY = "hunter2-x"
LOADERS = f"""
def load(api_key, level=1):
    assert api_key == {KEY!r}
    return lambda observation, mask: mask.argmax()
def refuse(api_key):
    raise ValueError(f"{{api_key}} is wrong")
"""
AGENT = f"my.py:load:api_key={KEY},level=2"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my.py").write_text(LOADERS)


def contents(path):
    if not zipfile.is_zipfile(path):
        return path.read_bytes()
    with zipfile.ZipFile(path) as archive:  # NumPy keeps text in four bytes a character.
        return b"".join(map(archive.read, archive.namelist())).replace(b"\0", b"")


@pytest.mark.parametrize(
    "command",
    [
        "match reversegam-4x4 {} random --games 2 --each --workers 2 --json a.json --csv a.csv "
        "--record a.pgn --html a.html --resume b.json",
        "tournament race-to-21 {} random --games 2 --json a.json",
        "grade race-to-21 {} --json a.json",
        "train race-to-21 --opponent {} --games 10 --out a.npz",
    ],
)
def test_no_output_holds_a_loaders_key(cli, command):
    shown = cli(*command.format(AGENT).split()).encode()
    outputs = [shown, *map(contents, Path().glob("[ab].*"))]
    assert any(b"my.py:load:api_key=[hidden],level=2" in each for each in outputs)
    assert not any(KEY.encode() in each for each in outputs)


@pytest.mark.parametrize("name", ["my.py:refuse:api_key={}", "my.py:load:api_key={},depth=1"])
def test_no_error_holds_a_loaders_key(name):
    with pytest.raises(sparring.SparringError) as caught:
        sparring.make_policy("race-to-21", name.format(KEY))
    assert KEY not in str(caught.value)


@pytest.mark.parametrize(
    "name",
    [
        "a.py:load:hf_token={}",
        "a.py:load:width=3, Password = {},depth=2",
        "chat:model=m,url=https://{}@example.com/v1",
        "chat:model=m,url=https://example.com/v1?key={}&version=2",
        "gtp:engine --api-key {} --level 3",
    ],
)
def test_each_way_of_writing_a_key_is_hidden(name):
    hidden = without_secrets(name.format(KEY))
    assert hidden == name.format("[hidden]") == without_secrets(hidden)


@pytest.mark.parametrize(
    "name", ["chat:model=m,key_env=MY_KEY,max_tokens=9", "runs/key=3/a.npz", "search:depth=3"]
)
def test_other_names_stay_as_they_are(name):
    assert without_secrets(name) == name
