import asyncio
from dataclasses import replace

import pytest
from playwright.async_api import expect

from munin_py.core.access.passwords import hash_password, set_password
from munin_py.core.memory.scheduler import Scheduler
from munin_py.ground.errors import Unavailable
from tests.scripted_model import scripted_model
from tests.server.console.conftest import PASSWORD, Visitor

ENDPOINT = {"MUNIN_LLM_MODEL": "small", "MUNIN_LLM_API_KEY": "key-of-the-endpoint"}


@pytest.fixture
def no_zone(monkeypatch):
    monkeypatch.delenv("MUNIN_DISPLAY_TIMEZONE")
    monkeypatch.setenv("TZ", "UTC")


@pytest.fixture
async def model(console):
    async with scripted_model() as model:
        await console.post("/system/model", MUNIN_LLM_BASE_URL=model.url, **ENDPOINT)
        yield model


async def test_the_browsers_time_zone_is_offered_until_one_is_chosen(no_zone, page, owner):
    await owner.call("memory_log", namespace="diary", content="An assistant was quicker.")
    await page.reload()

    await page.get_by_role("button", name="Use this device's zone").click()

    await expect(page.get_by_text("It is 15 Jun 2030, 21:00 in Asia/Tokyo")).to_be_visible()
    log = await owner.call("memory_log", namespace="a", content="x", occurred_at="2030-06-01T09:00")
    assert log["occurred_at"] == "2030-06-01T00:00:00.000Z"


@pytest.mark.parametrize("zone", ["Mars/Olympus", "../etc", "Europe"])
async def test_an_unknown_time_zone_is_refused(no_zone, console, zone):
    assert "That is no time zone" in (await console.post("/system/zone", zone=zone)).text


async def test_home_shows_projects_promises_and_the_owners_days(owner, console, clock):
    await owner.call(
        "memory_update_status", namespace="projects/shed", phase="Roofing", lifecycle="blocked"
    )
    await owner.call("memory_log", namespace="projects/shed", content="I will pay by 2030-06-15.")
    clock.advance(hours=11)  # past midnight in Stockholm, but not in UTC
    await owner.call("memory_log", namespace="projects/shed", content="Late note")

    home = (await console.get("/")).text

    assert "Blocked · 1 Shed Roofing" in home
    assert "The work is blocked." in home
    assert "I will pay by 2030-06-15." in home
    assert "15 Jun 2030: 2 16 Jun 2030: 1" in home


async def test_a_failing_job_shows_with_its_fix_until_it_succeeds(munin, console):
    async def fail(memory):
        raise Unavailable("Plug the drive back in.")

    jobs = munin.memory.part(Scheduler).jobs
    working, jobs["scrub"] = jobs["scrub"], replace(jobs["scrub"], run=fail)

    assert (await console.post("/system/jobs/scrub")).status == 503
    for path in ("/", "/system"):
        assert "Plug the drive back in." in (await console.get(path)).text
    jobs["scrub"] = working
    assert "Done" in (await console.post("/system/jobs/scrub")).text
    assert "Plug the drive" not in (await console.get("/")).text


async def test_a_job_whose_page_was_closed_goes_on_but_ends_with_the_server(start, monkeypatch):
    monkeypatch.setattr("munin_py.server.web.server.DRAIN_SECONDS", 0.1)

    async def endless(memory):
        job.set_result(asyncio.current_task())
        await asyncio.Event().wait()

    job, password_hash = asyncio.get_running_loop().create_future(), await hash_password(PASSWORD)
    async with start() as munin:
        jobs = munin.memory.part(Scheduler).jobs
        jobs["scrub"] = replace(jobs["scrub"], run=endless, schedule=lambda _: None)
        await munin.memory.database.write(lambda db: set_password(db, "owner", password_hash))
        owner = Visitor(munin.url)
        async with owner.http:
            await owner.send("/sign-in", name="owner", password=PASSWORD)
            waiting = asyncio.create_task(owner.post("/system/jobs/scrub"))
            running = await job
            waiting.cancel()
        await munin.owner.call("memory_status")
        assert not running.done()

    assert running.cancelled()


async def test_the_key_is_never_shown_and_does_not_follow_to_another_address(console, model):
    await console.post("/system/model", MUNIN_LLM_BASE_URL=model.url, MUNIN_LLM_MODEL="small")
    tested = await console.post("/system/model/test")

    assert "small answered" in tested.text
    assert model.headers["Authorization"] == "Bearer key-of-the-endpoint"
    assert "key-of-the-endpoint" not in tested.source
    async with scripted_model() as other:
        elsewhere = {"MUNIN_LLM_BASE_URL": other.url.replace("127.0.0.1", "localhost")}
        assert "Choose whether" in (await console.post("/system/model", **elsewhere)).text
        await console.post("/system/model/test")
        assert not other.requests
        await console.post("/system/model", **elsewhere, stored_key="remove")
        await console.post("/system/model/test")
        assert other.requests
        assert "Authorization" not in other.headers


@pytest.mark.parametrize(("host", "choice"), [("127.0.0.1", ""), ("localhost", "keep")])
async def test_correcting_the_address_keeps_the_key(console, model, host, choice):
    await console.post("/system/model", MUNIN_LLM_BASE_URL=f"{model.url}/wrong")

    address = model.url.replace("127.0.0.1", host)
    await console.post("/system/model", MUNIN_LLM_BASE_URL=address, stored_key=choice)
    await console.post("/system/model/test")

    assert model.headers["Authorization"] == "Bearer key-of-the-endpoint"


async def test_what_would_be_sent_is_shown_without_sending_it(owner, console, model):
    await owner.call("memory_log", namespace="projects/shed", content="Bought slate")
    await owner.call("memory_log", namespace="clients/acme", content="Sued by Zorn")

    listed = await console.get("/system/model/outlook")
    shed, acme = [
        await console.get("/system/model/outlook", namespace=namespace)
        for namespace in ("projects/shed", "clients/acme")
    ]

    assert "Clients › Acme 0 logs would be sent, and 1 held back" in listed.text
    assert "Bought slate" in shed.text
    assert "Zorn" not in acme.text
    assert not model.requests


async def test_an_answer_links_only_to_entries_that_the_model_was_shown(owner, console, model):
    roof = await owner.call("memory_log", namespace="projects/shed", content="The roof is slate")
    model.script = ["Slate [1, 7]. <b>See</b> [this](https://example.org)"]

    answer = await console.post("/ask", question="What is the roof made of?")

    assert {link for link in answer.links if "entries" in link} == {f"/entries/{roof['id']}"}
    assert "Slate Source 1[7]. <b>See</b> [this](https://example.org)" in answer.text
    model.script = ["Thatch."]
    assert "cites no entry" in (await console.post("/ask", question="Which roof?")).text


async def test_the_model_is_told_which_source_is_outdated(owner, console, model):
    shed = {"namespace": "projects/shed"}
    felt = await owner.call("memory_log", **shed, content="The roof is felt")
    slate = await owner.call("memory_log", **shed, content="Slate now", replaces=felt["id"])

    await console.post("/ask", question="roof")

    [prompt] = model.prompts
    assert prompt.index("Slate now") < prompt.index(f"outdated: replaced by {slate['id']}")


async def test_the_model_gets_only_what_it_and_the_asker_may_see(owner, console, model, invite):
    for namespace, material in (("shared/a", "tile"), ("projects/a", "tin"), ("clients/a", "lead")):
        await owner.call("memory_log", namespace=namespace, content=f"The roof is {material}")
    kim = await invite("Kim")

    await console.post("/ask", question="roof")
    await kim.post("/ask", question="roof")
    nothing = await kim.post("/ask", question="tin")

    sent = [{m for m in ("tile", "tin", "lead") if f"roof is {m}" in p} for p in model.prompts]
    assert sent == [{"tile", "tin"}, {"tile"}]
    assert "the model was not asked" in nothing.text


async def test_a_failing_model_is_reported_beside_the_question(owner, console, model):
    await owner.call("memory_log", namespace="projects/shed", content="The roof is slate")
    model.script = [500]

    failed = await console.post("/ask", question="roof")

    assert 'role="alert"' in failed.source
    assert failed.value("question") == "roof"


async def test_a_failed_test_says_why_and_shows_the_settings_as_they_are(console, model):
    on = {"MUNIN_LLM_BASE_URL": model.url, "MUNIN_CONSOLIDATION_ENABLED": "on"}
    await console.post("/system/model", **on)
    model.script = [401]

    failed = await console.post("/system/model/test")

    assert 'role="alert"' in failed.source
    assert 'name="MUNIN_CONSOLIDATION_ENABLED" checked' in failed.source
