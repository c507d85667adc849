"""When the pages of the wheel's history are built again."""

from chunkmark.site import recorded_pages


def test_they_are_built_until_that_succeeds_and_again_after_an_upgrade(tmp_path, monkeypatch):
    (package := tmp_path / "package").mkdir()
    monkeypatch.setattr(recorded_pages, "PACKAGE", package)
    folder, said = tmp_path / "recorded", []

    def is_built(*warnings):
        calls = []

        def build(warn):
            calls.append((folder / "index.html").write_text("pages"))
            for warning in warnings:
                warn(warning)

        recorded_pages.keep_current(folder, build, said.append)
        return bool(calls)

    assert [is_built("no network"), is_built(), is_built()] == [True, True, False]
    assert said == ["no network"]
    (package / "findings.jsonl").write_text("one more")
    assert [is_built(), is_built()] == [True, False]


def test_a_folder_of_the_users_with_the_same_name_stays(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    recorded_pages.remove(tmp_path)
    assert (tmp_path / "notes.txt").exists()
