"""An owner's story, from flashing a card to replacing it. Each step returns what it saw."""

import html
import re
import time
from pathlib import Path

import clients
import console_steps
from clients import Browser, bridge
from guest import USER
from owner import BROKEN, CONSOLE, FACTS, IMAGER_PASSWORD, PASSWORD, Owner

LOGIN_CHECKS = "/run/munin-memory/login-checks.json"
NEW_PASSWORD = "den gamla glömdes bort"
DATA = "/var/lib/munin-memory"
CGROUP = "/sys/fs/cgroup/system.slice/munin-memory.service"
IDLE_SECONDS = 90
DOCUMENTS = {
    "boiler.pdf": b"""%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R
/Resources<</Font<</F <</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj
4 0 obj <</Length 56>> stream
BT /F 12 Tf 20 700 Td (Error E4 means low pressure) Tj ET
endstream endobj
trailer <</Root 1 0 R>>
""",
    "bins.html": b"<title>Bins</title><p>Glass is collected on <b>Fridays</b>.",
}
# Asked inside the guest, since its network lets no datagram out.
MDNS_LOOKUP = r"""
import socket
channel = socket.socket(type=socket.SOCK_DGRAM)
channel.settimeout(60)
channel.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton("10.0.2.15"))
header = bytes.fromhex("0001 0000 0001 0000 0000 0000")
channel.sendto(header + b"\5munin\5local\0\0\1\0\1", ("224.0.0.251", 5353))
print(socket.inet_ntoa(channel.recv(512)[-4:]))
"""


def first_boot(owner: Owner) -> str:
    guest = owner.guest
    guest.flash()
    owner.write_imager_settings()
    owner.switch_on(cloud_init=True)
    state = guest.wait_for("SSH", lambda: owner.ssh("systemctl is-system-running --wait || true"))
    assert state.strip() == "running", owner.ssh("systemctl --failed")

    code = owner.setup_code()
    assert code in owner.ssh("bash --login -c true", login=True)
    guest.wait_for("the code on the screen", lambda: code in guest.screen())
    assert owner.browser.key_fingerprint() in owner.status_file()
    limit = owner.server_figure("MemoryMax") // 2**20
    verdict = owner.ssh("systemd-analyze security --threshold=19 munin-memory | tail -1")
    exposure = float(re.findall(r"\d+\.\d", verdict)[0])
    assert (limit, exposure < 2) == (320, True)
    return f"set-up code on card, screen and SSH login; limit {limit} MB; exposure {exposure}"


def found_on_the_network(owner: Owner) -> str:
    address = owner.ssh(f"python3 - <<'END'\n{MDNS_LOOKUP}END").strip()
    plain = Browser("http://127.0.0.1")
    page = plain.get("/").text
    assert "https://munin.local/" in page and f"https://{address}/" in page
    assert owner.setup_code() not in page
    assert plain.get("/claim").status == 404
    return f"mDNS gives munin.local as {address}, and port 80 leads to both"


def claim(owner: Owner) -> str:
    assert owner.browser.get("/").path == "/claim"
    form = {"password": PASSWORD, "password_again": PASSWORD, "zone": "Europe/Stockholm"}
    for wrong in ("", "AAAA-BBBB-CCCC"):
        assert owner.browser.post("/claim/password", code=wrong, **form).status == 403
    assert not owner.can_sign_in(PASSWORD)
    code = owner.setup_code()
    page = clients.claim(owner.browser, IMAGER_PASSWORD, PASSWORD)
    owner.notes.phrase = page.find(r"<pre>(.+)</pre>")
    assert owner.browser.get("/connect").status == 200
    assert "zero-appliance" in owner.browser.get("/device").text
    assert Browser(CONSOLE).post("/claim/password", code=code, **form).status == 409
    owner.guest.wait_for("the code to leave the card", lambda: code not in owner.status_file())
    owner.ssh(f"test ! -e {LOGIN_CHECKS}")
    return "refused without proof, granted with the password from Imager, and only once"


def pair_store_and_find(owner: Owner) -> str:
    progress = clients.connect(owner.browser, owner.guest.work)
    assert "paired" in owner.browser.get(progress).text
    with bridge(owner.guest.work) as munin:
        for key, content in FACTS.items():
            munin.call("memory_write", namespace="home", key=key, content=content)
    owner.guest.wait_for("search by meaning", owner.finds_by_meaning)
    assert "called" in owner.browser.get(progress).text
    return 'through the bridge from the Connect page, "pet\'s doctor" finds the veterinarian'


def at_rest(owner: Owner) -> str:
    def figure(file: str, name: str) -> int:
        server = "$(systemctl show --value -p MainPID munin-memory)"
        text = owner.ssh(f"sudo cat /proc/{file}".replace("SERVER", server))
        return int(re.findall(rf"^{name}:\s+(\d+)", text, re.MULTILINE)[0])

    # The first period lets what was buffered about the last step be saved.
    time.sleep(IDLE_SECONDS)
    before = figure("SERVER/io", "write_bytes")
    time.sleep(IDLE_SECONDS)
    written = figure("SERVER/io", "write_bytes") - before
    assert written * 86_400 / IDLE_SECONDS < 5e6, written
    assert owner.server_figure("NRestarts") == 0
    free, total = (figure("meminfo", name) // 1024 for name in ("MemAvailable", "MemTotal"))
    own, resident = (figure("SERVER/status", name) // 1024 for name in ("RssAnon", "VmRSS"))
    return (
        f"{free} of {total} MiB available; the server has {own} MiB of its own, {resident} "
        f"resident, and wrote {written} bytes in {IDLE_SECONDS} s"
    )


def admin_over_ssh(owner: Owner) -> str:
    assert FACTS["roof"] in owner.ssh("munin-admin get home roof")
    assert FACTS["roof"] in owner.ssh("munin-admin export all.jsonl >&2 && cat all.jsonl")
    owner.ssh("munin-admin import all.jsonl && rm all.jsonl")
    assert not owner.ssh(f"sudo find {DATA} ! -user munin-memory")
    return "get, export and import work with no flags"


def nightly_backup(owner: Owner) -> str:
    def snapshots() -> list[str]:
        return owner.ssh(f"sudo find {DATA} -name 'memory-*.db' -printf '%f\\n'").split()

    owner.ssh(
        "printf '[Timer]\\nOnActiveSec=1\\nAccuracySec=1\\n' | "
        "sudo systemctl edit --runtime --stdin munin-memory-backup.timer && "
        "sudo systemctl restart munin-memory-backup.timer"
    )
    taken = owner.guest.wait_for("the timer's snapshot", snapshots)
    for job in ("backup", "backup", "drill"):
        owner.ssh(f"sudo systemctl start munin-memory-{job}")
    assert snapshots() == taken
    return f"{taken[0]}, not repeated while unchanged; the drill passes"


def drive_from_the_timer_and_the_shell(owner: Owner) -> str:
    console_steps.back_up_to_a_new_drive(owner, "exfat")
    for note, command in [
        ("By the timer", "sudo systemctl start munin-memory-backup munin-memory-drill"),
        ("From the shell", "munin-admin backup"),
    ]:
        with bridge(owner.guest.work) as munin:
            munin.call("memory_log", namespace="diary", content=note)
        owner.ssh(command)
        assert note.encode() in owner.guest.drive.read_bytes()
    return "an exFAT drive chosen in the console also gets the timer's and the shell's backups"


def rsync_and_restic(owner: Owner) -> str:
    """The device's own SSH server plays the other machine."""
    for kind, form in {
        "host": {"host": "localhost", "user": USER, "folder": "nas/munin"},
        "restic": {"address": f"sftp:{USER}@localhost:off-site", "password": NEW_PASSWORD},
    }.items():
        asked = owner.press(f"/backups/to/{kind}", **form)
        key, fingerprint = map(html.unescape, re.findall(r"<pre>(.+?)</pre>", asked.text))
        assert fingerprint in owner.ssh("ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub")
        owner.ssh(f"echo {key} >>.ssh/authorized_keys")
        page = owner.follow(owner.press(f"/backups/to/{kind}/keys", seen=fingerprint))
        assert "works: a backup was sent there" in page.text, page.main
        owner.follow(owner.press(f"/backups/to/{kind}/remove"))
    return "both are set up in the console over SSH, and give back what they were sent"


def import_in_the_console(owner: Owner) -> str:
    for name, content in DOCUMENTS.items():
        path = f"/transfer/import?namespace=papers&name={name}"
        answer = owner.browser.put(path, content, owner.csrf_token())
        assert answer.status == 202, answer.text
        owner.guest.wait_for(name, lambda: "data-active" not in owner.browser.get("/transfer").text)
    with bridge(owner.guest.work) as munin:
        for words, name in (("error E4", "boiler"), ("glass Fridays", "bins")):
            hits = munin.call("memory_query", query=words, namespace="papers")["results"]
            assert hits and hits[0]["key"].startswith(name), owner.browser.get("/transfer").text
    return "a PDF and a web page are read under the server's limits, and found"


def change_languages(owner: Owner) -> str:
    with bridge(owner.guest.work) as munin:  # a lone hit is not reranked
        note = "The veterinarian says that the dog may have two biscuits a day."
        munin.call("memory_write", namespace="home", key="food", content=note)
    assert "multilingual" in owner.choose_languages("en", "de")
    assert owner.first_in_deep_search("Wo ist der Tierarzt für den Hund?") == "vet"
    assert "multilingual" not in owner.choose_languages("en")
    assert owner.first_in_deep_search("Where do we take the dog when it is ill?") == "vet"
    assert owner.server_figure("NRestarts") == 0
    assert "oom_kill 0" in owner.ssh(f"cat {CGROUP}/memory.events")
    return "German finds an English note, and back again; both rerankers run; nothing is killed"


def broken_update(owner: Owner) -> str:
    old = owner.version()
    owner.mount_bundles()
    said = owner.ssh(f"munin-admin update {BROKEN} || echo refused", check=False)
    assert "failed its health check" in said and "refused" in said, said
    assert owner.version() == old
    owner.check_memory()
    return f"a release that ruins every entry and lacks its model is rolled back to {old}"


def power_cut_during_writes(owner: Owner) -> str:
    router = Path(__file__).with_name("access-point.sh").read_text()
    owner.ssh(f"sudo sh -e <<'SCRIPT'\n{router}\nsync\nSCRIPT")
    for _ in range(owner.power_cuts - 1):
        owner.write_until_power_cut()
        owner.switch_on()
        owner.check_memory()
    owner.write_until_power_cut()

    # While the card is out, the owner edits it in Notepad for the next step.
    text = owner.guest.read_boot_file("munin-setup.txt")
    for name, value in {
        "wifi_name": "Gården; 2.4",
        "wifi_password": r"back\slash #1 = key",
        "wifi_country": "se",
        "new_password": NEW_PASSWORD,
    }.items():
        text = text.replace(f"\n{name} =", f"\n{name} = {value}")
    owner.guest.write_boot_file("munin-setup.txt", text.replace("\n", "\r\n").encode("utf-8-sig"))
    owner.switch_on()
    owner.check_memory()
    written = len(owner.notes.acknowledged)
    return f"all {written} acknowledged writes are there (power cuts: {owner.power_cuts})"


def boot_partition_file(owner: Owner) -> str:
    assert "Wi-Fi was joined" in owner.status_file(), owner.status_file()
    assert "192.168.77." in owner.ssh("ip -4 address show wlan0")
    assert owner.can_sign_in(NEW_PASSWORD) and not owner.can_sign_in(PASSWORD)
    with owner.guest.card.open("rb") as card:
        partition = card.read(264 * 2**20)
    assert b"wifi_password =" in partition
    assert b"slash #1" not in partition and NEW_PASSWORD.encode() not in partition
    return "joined a simulated Wi-Fi and reset the password; no secret is left on the partition"


def power_cut_during_update(owner: Owner) -> str:
    old = owner.version()
    owner.mount_bundles()
    # Freeze the updater once the trial has begun, and let the trial ruin the database.
    owner.ssh(
        f"""
        sudo systemd-run --quiet --unit update munin-admin update {BROKEN}
        server() {{ systemctl show --value -p "$1" munin-memory; }}
        until server Environment | grep -q TRIAL && [ "$(server ActiveState)" = activating ]; do
            systemctl is-active --quiet update || exit 1
            sleep 1
        done
        sudo systemctl freeze update
        while [ "$(server ActiveState)" = activating ]; do sleep 1; done
        sudo sh -c 'cat {DATA}/munin.db*' | grep -qa ruined
        """
    )
    owner.guest.cut_power()
    owner.switch_on()
    assert "was rolled back" in owner.status_file(), owner.status_file()
    assert owner.version() == old
    owner.check_memory()
    return f"cut after the migration; {old} boots with all its data"


def factory_reset(owner: Owner) -> str:
    old_key = owner.browser.key_fingerprint()
    assert "Nothing was erased" in owner.ssh("echo no | munin-admin factory-reset", check=False)
    said = owner.ssh("echo erase | munin-admin factory-reset")
    assert owner.setup_code() in said and owner.browser.key_fingerprint() != old_key
    assert Browser(CONSOLE).get("/").path == "/claim"
    assert not owner.ssh(f"sudo grep -rla 'Mill Lane' {DATA} || true")
    return "memories, keys and backups are gone, and a new code is shown"


def copy_a_backup_off(owner: Owner) -> str:
    owner.ssh("munin-admin backup --to saved")
    for ending in ("db", "keys"):
        content = bytes.fromhex(owner.ssh(f"od -An -v -tx1 saved/*.{ending}"))
        (owner.guest.work / f"saved.{ending}").write_bytes(content)
    return "a snapshot and its sealed keys are on the host"


def restore_onto_a_new_card(owner: Owner) -> str:
    guest = owner.guest
    guest.cut_power()
    guest.flash()
    guest.write_boot_file("munin-setup.txt", "setup_code = my own code\r\n".encode("utf-16"))
    owner.switch_on()
    new_key = owner.browser.key_fingerprint()
    page = owner.browser.upload(
        "/claim/restore",
        code="my own code",
        database=guest.work / "saved.db",
        keys=guest.work / "saved.keys",
        phrase=owner.notes.phrase,
    )
    assert page.status == 200, page.text
    guest.wait_for("the old key", lambda: owner.browser.key_fingerprint() != new_key)
    owner.check_memory()
    assert owner.can_sign_in(NEW_PASSWORD)
    guest.wait_for("search by meaning", owner.finds_by_meaning)
    return "restored on the claim page; the bridge connects unchanged"
