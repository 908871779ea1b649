"""A text that needs several entries is stored part by part, so that others can write meanwhile."""

import pytest

from munin_py.features.transfer import notes
from munin_py.ground.errors import Invalid
from tests.server.web.test_limits import post

LONG = "\n".join(f"line {number}" for number in range(400))


@pytest.fixture(autouse=True)
def short_entries(monkeypatch):
    monkeypatch.setenv("MUNIN_MEMORY_MAX_CONTENT_SIZE", "1000")
    monkeypatch.setattr("munin_py.core.memory.steps.PAUSE_SECONDS", 0)
    monkeypatch.setattr("munin_py.core.memory.steps.STEP_SECONDS", 0)


async def test_an_import_that_fails_within_a_long_note_goes_on_from_there(
    here, folder, monkeypatch
):
    source, save = folder({"long.md": LONG}), notes.save

    def until_the_third_part(writer, draft):
        if "line 250" in draft.content:
            raise MemoryError
        return save(writer, draft)

    with monkeypatch.context() as patch, pytest.raises(Invalid, match="memory"):
        patch.setattr(notes, "save", until_the_third_part)
        await here.bring(source)
    assert len(here.texts()) == 2

    for _ in range(2):
        await here.bring(source)
        assert "".join(here.texts()) == LONG


async def test_a_long_note_is_not_half_updated_if_a_part_was_edited_here(here, folder, owner):
    await here.bring(folder({"long.md": LONG}))
    last = here.rows()[-1]
    await owner.call("memory_write", namespace=last["namespace"], key=last["key"], content="Mine")
    before = here.texts()
    await here.bring(folder({"long.md": LONG.replace("line", "row.")}))
    assert here.texts() == before


async def test_a_long_prompt_is_remembered_in_several_transactions_and_once(munin, here):
    commits = []
    await munin.memory.database.write(
        lambda db: db.set_commit_hook(lambda: bool(commits.append(1)))
    )
    said = {"namespace": "projects/a", "text": "", "prompt": LONG, "jobs": ["remember"]}
    assert (await post(munin, said, "/api/v1/hooks/stop")).json["remembered"] == 4
    assert len(commits) >= 4
    assert (await post(munin, said, "/api/v1/hooks/stop")).json["remembered"] == 0
    assert "\n".join(text.removeprefix("user: ") for text in here.texts()) == LONG


async def test_a_note_that_shrinks_leaves_none_of_its_old_parts(here, folder, clock):
    await here.bring(folder({"diary.md": "An old line.\n" * 8000}))
    before = here.live()
    clock.advance(minutes=1)

    await here.bring(folder({"diary.md": "Short now."}))

    assert len(before) > 1
    assert not any("old line" in text for text in here.live())
    await here.remove()
    assert here.live() == before
