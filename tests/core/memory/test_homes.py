"""An invited person's home stays private."""

import pytest

from munin_py.core.access.caller import local_owner
from munin_py.core.access.rules import parse_rules
from munin_py.features.accounts.people.invitations import invite
from munin_py.features.accounts.people.principals import (
    create_principal,
    revoke_principal,
    update_principal,
)
from munin_py.features.transfer.export import Selection, export_chunks
from munin_py.features.transfer.purge import purge_principal
from munin_py.ground.errors import Invalid
from tests.harness import run_command

ADMIN = local_owner("admin", in_person=True, may_forget=True)
READ_ALL = '[{"pattern": "*", "permissions": "read"}]'


def add_reader_of_all(munin):
    return munin.memory.write(ADMIN, create_principal, "scout", "agent", parse_rules(READ_ALL))


async def test_a_refused_invitation_names_everyone_in_its_way_and_the_advice_works(munin):
    await munin.member("scout", {"*": "read"}, "agent")
    await munin.member("clerk", {"users/*": "rw"}, "agent")
    await munin.member("partner", {"*": "rw"}, "owner")

    with pytest.raises(Invalid, match=r"clerk may read users/\* and scout may read \*\. "):
        await munin.memory.write(ADMIN, invite, "Kim")

    narrower = parse_rules(READ_ALL.replace("*", "projects/*"))
    for name in ("scout", "clerk"):
        await munin.memory.write(ADMIN, update_principal, name, rules=narrower)
    assert (await munin.memory.write(ADMIN, invite, "Kim")).principal == "kim"


async def test_a_home_is_private_until_its_resident_is_purged(munin):
    await munin.memory.write(ADMIN, invite, "Kim")
    await munin.memory.write(ADMIN, revoke_principal, "kim")

    with pytest.raises(Invalid, match="private home of kim"):
        await add_reader_of_all(munin)

    await munin.memory.write(ADMIN, purge_principal, "kim")
    assert (await add_reader_of_all(munin)).id == "scout"


async def test_a_purge_does_not_give_away_the_names_of_private_folders(munin, owner):
    await munin.memory.write(ADMIN, invite, "Kim")
    kim = await munin.token_for("kim")
    await kim.call("memory_log", namespace="users/kim/therapy", content="First session")

    await munin.memory.write(ADMIN, purge_principal, "kim")

    history = str(await owner.call("memory_history"))
    assert ("users/kim" in history, "therapy" in history) == (True, False)


async def test_a_home_is_still_private_after_moving_to_another_device(start, tmp_path):
    export, moved = tmp_path / "export.jsonl", tmp_path / "moved" / "munin.db"
    async with start() as munin:
        await munin.memory.write(ADMIN, invite, "Kim")
        export.write_bytes(b"".join(export_chunks(munin.memory, ADMIN, Selection(), {})))

    imported = run_command("munin-admin", "--init", "--db", moved, "import", export)

    assert imported.returncode == 0, imported.stderr
    async with start(MUNIN_MEMORY_DB_PATH=moved) as munin:
        with pytest.raises(Invalid, match="private home of kim"):
            await add_reader_of_all(munin)
