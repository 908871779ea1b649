import configparser

import pytest

from munin_py.features.appliance.setup_file import BLANK
from munin_py.ground.store.schema import PAGE_BYTES
from tests.cli.running import admin
from tests.features.appliance.board import can_sign_in, claim, has_note, store_note
from tests.harness import run_command

WIFI = "wifi_name = Gården\nwifi_password = a#b=c:d e\\f\nwifi_country = SE\n"


def saved_network(board):
    file = configparser.ConfigParser(interpolation=None)
    file.read(board.wifi_file)
    name = bytes(int(byte) for byte in file["wifi"]["ssid"].split(";")[:-1]).decode()
    return name, file.get("wifi-security", "psk", fallback=None)


async def test_first_boot_makes_a_key_and_a_code_that_later_boots_keep(board):
    first = await board.boot()
    written = (board.boot_partition / "munin-status.txt").stat().st_mtime_ns

    assert await board.boot() == first
    assert (board.boot_partition / "munin-status.txt").stat().st_mtime_ns == written
    assert "SHA-256 of its public key: " in first
    assert board.code() in board.notice.read_text()
    assert not board.notice.stat().st_mode & 0o007


def test_the_code_stays_out_of_the_journal(board):
    done = run_command("munin-admin", "boot")

    assert done.returncode == 0
    assert board.code() not in done.stdout + done.stderr


@pytest.mark.parametrize(("profile", "limit"), [("zero-appliance", "320M"), ("full-node", "75%")])
async def test_the_memory_limit_follows_the_profile(board, monkeypatch, profile, limit):
    monkeypatch.setenv("MUNIN_PROFILE", profile)

    await board.boot()

    limiting = f"systemctl set-property --runtime munin-memory.service MemoryMax={limit}"
    assert limiting in board.commands()


@pytest.mark.parametrize(
    "saved",
    [
        WIFI.encode(),
        WIFI.replace("\n", "\r\n").encode("utf-8-sig"),
        WIFI.replace("\n", "\r\n").encode("utf-16"),
        WIFI.replace("\n", "\r").strip().encode(),
        (BLANK.read_text() + WIFI).encode(),
        WIFI.replace("\n", " # as on the router\n").encode() + b"new_password = # none yet",
        WIFI.replace("\n", "\u200b  #ours\n").replace(" ", "\u00a0").encode(),
        ' WiFi Name: “Gården” \n\nWIFI-PASSWORD="a#b=c:d e\\f"\nwifi_country\t=\tse'.encode(),
        "wifi_name = ”Gården”\nwifi_password = „a#b=c:d e\\f“\nwifi_country = «SE»".encode(),
    ],
)
async def test_wifi_is_joined_however_the_file_was_saved(board, saved):
    board.setup_file.write_bytes(saved)

    assert "Wi-Fi was joined" in await board.boot()

    assert saved_network(board) == ("Gården", r"a#b=c:d\se\\f")
    assert board.wifi_file.stat().st_mode & 0o777 == 0o600
    assert "raspi-config nonint do_wifi_country SE" in board.commands()
    assert not any("a#b" in command for command in board.commands())
    assert board.setup_file.read_bytes() == BLANK.read_bytes()


@pytest.mark.parametrize(
    ("typed", "name"),
    [("Flat #2", "Flat #2"), ("#1", "#1"), ('"No # 5\u00a0" # the "new" one', "No # 5\u00a0")],
)
async def test_a_number_sign_can_be_part_of_a_value(board, typed, name):
    board.setup_file.write_text(WIFI.replace("Gården", typed))

    await board.boot()

    assert saved_network(board)[0] == name


async def test_a_name_with_its_hidden_ending_typed_again_is_found(board):
    (board.boot_partition / "Munin-Setup.txt.txt").write_text(WIFI)

    assert "Wi-Fi was joined" in await board.boot()


async def test_a_network_is_open_only_when_the_file_says_so(board):
    board.setup_file.write_text("wifi_name = Cafe\nwifi_password = None\nwifi_country = GB")

    await board.boot()

    assert saved_network(board) == ("Cafe", None)


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (WIFI.replace("wifi_password", "wifi_pasword").encode(), "Line 2"),
        (WIFI.encode() + b"a#b=c", "Line 4"),
        (WIFI.encode() + b"wifi_name = Other", "second, different value"),
        (b"wifi_name = Home\nwifi_country = SE", "all three"),
        (WIFI.replace("=c:d e\\f", "").encode(), "8 to 63"),
        (WIFI.replace("SE", "Sweden").encode(), "two letters"),
        (WIFI.encode() + b"setup_code = a#b", "setup_code needs 8"),
        (WIFI.encode() + b"new_password = a#b", "new_password needs 10"),
        (WIFI.encode() + b"restore_backup = maybe", "yes or no"),
        (WIFI.encode("cp1252"), "choosing UTF-8"),
        (WIFI.encode() + b"#" * 70_000, "larger than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_mistake_changes_nothing_and_is_named_without_a_secret(board, saved, cause):
    board.setup_file.write_bytes(saved)

    status = await board.boot()

    assert cause in status and "a#b" not in status
    assert board.setup_file.read_bytes() == saved
    assert not board.wifi_file.exists()
    assert board.code()


async def test_a_failed_join_is_reported_and_leaves_the_device_claimed(board, start):
    await board.boot()
    async with start() as munin:
        await claim(munin, board.code())
    board.stand_in("nmcli", 'case "$*" in *up*) echo "Secrets were required" >&2; exit 4; esac')
    board.setup_file.write_text(WIFI)

    status = await board.boot()

    assert "Wi-Fi was not joined" in status and "Secrets were required" in status
    assert "Set-up code" not in status
    assert board.setup_file.read_bytes() == BLANK.read_bytes()


async def test_a_chosen_code_replaces_the_made_one_and_is_never_shown(board, start):
    await board.boot()
    made = board.code()
    board.setup_file.write_text("setup_code = Blue Heron 7")

    await board.boot()

    assert "Heron" not in await board.boot() + board.setup_file.read_text()
    async with start() as munin:
        assert (await claim(munin, made))[0] == 403
        assert (await claim(munin, "blueheron7"))[0] == 200


async def test_the_file_resets_the_owners_password(board, start):
    await board.boot()
    async with start() as munin:
        await claim(munin, board.code())
    board.setup_file.write_text("new_password = glömde det förra")

    status = await board.boot()

    assert "password was changed" in status
    assert "glömde" not in status + board.setup_file.read_text()
    async with start() as munin:
        assert await can_sign_in(munin, "glömde det förra")
        assert not await can_sign_in(munin)


@pytest.mark.parametrize("left", [b"not a database" * 500, b""], ids=["damaged", "emptied"])
async def test_a_lost_database_is_told_and_its_backup_can_be_restored(board, start, left):
    await store_note(start)
    await admin("backup")
    (board.data / "munin.db").write_bytes(left)

    status = await board.boot()

    assert "The last verified backup is memory-" in status
    assert "restore_backup = yes" in board.trouble.read_text()

    board.setup_file.write_text("restore_backup = Yes")
    assert "Restored memory-" in await board.boot()
    assert await has_note(start)
    assert not board.trouble.read_text()
    (kept,) = board.data.glob("replaced/*/munin.db")
    assert kept.read_bytes().startswith(left)


def lose_a_page_in_a_power_cut(database):
    whole = database.read_bytes()
    page = whole.index(b"Slate, from the Welsh quarry") // PAGE_BYTES * PAGE_BYTES
    database.write_bytes(whole[:page] + bytes(PAGE_BYTES) + whole[page + PAGE_BYTES :])
    database.with_name("munin.db-wal").touch()


async def test_pages_lost_in_a_power_cut_are_told_before_anyone_reads_them(board, start):
    await store_note(start)
    await admin("backup")
    database = board.data / "munin.db"
    lose_a_page_in_a_power_cut(database)
    damaged = database.read_bytes()

    status = await board.boot()

    assert "is damaged" in status and "The last verified backup is memory-" in status
    assert database.read_bytes() == damaged


async def test_the_notice_of_damage_stays_until_the_damage_has_gone(board, start):
    await store_note(start)
    await admin("backup")
    lose_a_page_in_a_power_cut(board.data / "munin.db")
    await board.boot()
    assert not (board.data / "munin.db-wal").exists()

    assert "is damaged" in await board.boot()
    board.setup_file.write_text("restore_backup = yes")
    assert "is damaged" not in await board.boot()
    assert "is damaged" not in await board.boot()
    assert await has_note(start)


async def test_pages_are_checked_when_the_plug_was_pulled_to_write_a_new_password(board, start):
    await store_note(start)
    lose_a_page_in_a_power_cut(board.data / "munin.db")
    board.setup_file.write_text("new_password = glömde det förra")

    assert "is damaged" in await board.boot()


async def test_wrong_wifi_details_are_mended_by_writing_the_file_again(board):
    board.stand_in("nmcli", f"grep -q psk=a#b {board.wifi_file}")
    board.setup_file.write_text(WIFI.replace("a#b", "typo"))
    assert "write them again" in await board.boot()

    board.setup_file.write_text(WIFI)

    assert "Wi-Fi was joined" in await board.boot()


@pytest.mark.parametrize("command", ["boot", "factory-reset"])
def test_the_devices_commands_refuse_to_run_elsewhere(command):
    done = run_command("munin-admin", command)

    assert done.returncode == 1
    assert "install.sh" in done.stderr
