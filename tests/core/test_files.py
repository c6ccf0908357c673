import pytest

import sparring
from sparring.core import files


def write_half(path):
    with files.replacing(path, text=True) as file:
        file.write("half")
        raise KeyboardInterrupt


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path):
    (path := tmp_path / "result.json").write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        write_half(path)
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [
        ("result.json", "earlier")
    ]


def test_links_and_permissions_survive(tmp_path):
    (target := tmp_path / "target").touch(0o600)
    (link := tmp_path / "link").symlink_to(target)
    with files.replacing(link) as file:
        file.write(b"new")
    assert (link.is_symlink(), target.read_text(), target.stat().st_mode & 0o777) == (
        True,
        "new",
        0o600,
    )


@pytest.mark.parametrize(
    ("name", "cause"), [("", "folder"), ("missing/file", "no folder"), ("x" * 300, "too long")]
)
def test_unwritable_places_are_named(tmp_path, name, cause):
    with pytest.raises(sparring.SparringError, match=cause):
        files.check_writable(tmp_path / name)
