"""Reload, Back and typed addresses, on every kind of page that answers a form."""

import io
import re

import pytest
from playwright.async_api import expect

from munin_py.core.memory.kept_answers import ANSWERS_KEPT, Answers
from munin_py.server.web.console.page import all_pages
from tests.browser import sign_in
from tests.scripted_model import scripted_model

BROWSER = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}
ROOF = {"namespace": "shared/house", "key": "roof"}
SECRETS = [
    ("/people", {"name": "Kim"}),
    ("/agents", {"agent": "bot", "area0": "signals/*", "access0": "rw"}),
    ("/connect/other/key", {"label": "Script"}),
    ("/connect/cursor/pair", {"label": "Laptop"}),
    ("/backups/phrase", {}),
]


async def send(page, path, fields):
    """Send a form from the open page, whatever its buttons are called."""
    token = await page.locator("[name=csrf_token]").first.input_value()
    async with page.expect_navigation():
        await page.evaluate(
            """([action, fields]) => {
                const form = document.createElement("form");
                Object.assign(form, { action, method: "post" });
                for (const [name, value] of Object.entries(fields))
                    form.append(Object.assign(document.createElement("textarea"), { name, value }));
                document.body.append(form);
                form.submit();
            }""",
            [path, {"csrf_token": token, **fields}],
        )


async def test_reload_and_back_show_each_secret_again_and_send_nothing(page):
    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.url))

    for path, fields in SECRETS:
        await send(page, path, fields)
        shown = await page.locator("pre").all_text_contents()
        assert shown, path
        await page.reload()
        assert await page.locator("pre").all_text_contents() == shown
        await page.goto("/")
        await page.go_back()
        assert await page.locator("pre").all_text_contents() == shown

    assert len(sent) == len(SECRETS)


async def test_back_from_a_source_shows_the_answer_without_asking_again(munin, owner, page):
    await owner.call("memory_write", **ROOF, content="The roof is slate.")
    async with scripted_model() as model:
        model.script = ["It is slate [1]."]
        await munin.memory.store_settings({"MUNIN_LLM_BASE_URL": model.url})
        await page.goto("/ask")
        await page.get_by_label("Your question").fill("What is the roof?")
        await page.keyboard.press("Enter")
        await page.get_by_role("link", name="Source 1").click()
        await page.wait_for_url("**/entries/*")

        await page.go_back()

        await expect(page.get_by_text("It is slate")).to_be_visible()
        assert len(model.requests) == 1
        await owner.delete(**ROOF, forever=True)
        await page.reload()
        assert "slate" not in await page.content()


async def secret_at(console, path, **fields):
    """The address to which a form leads, and the secret there."""
    token = (await console.get("/account")).value("csrf_token")
    form = {"csrf_token": token, **fields}
    async with console.http.post(path, data=form, allow_redirects=False) as reply:
        address = reply.headers["Location"]
    return address, (await console.get(address)).to_copy, form


async def test_a_secret_outlasts_other_work_and_signing_in_again_and_is_shown_to_nobody_else(
    owner, console, invite, visitor, password
):
    kim = await invite("Kim")
    address, [phrase], _ = await secret_at(console, "/backups/phrase")
    await owner.call("memory_write", **ROOF, content="Slate")
    await owner.delete(**ROOF, forever=True)
    token = (await console.get("/account")).value("csrf_token")
    for number in range(ANSWERS_KEPT):
        await console.send("/system/zone", csrf_token=token, zone=f"Nowhere/{number}")
    await console.post("/sign-out")

    for other in (console, kim, visitor()):
        assert phrase not in (await other.get(address)).text
    again = await console.send("/sign-in", name="owner", password=password, next=address)
    assert phrase in again.text
    assert (await console.send("/sign-out", csrf_token=again.value("csrf_token"))).status == 200


async def test_a_form_sent_again_after_a_restart_makes_no_second_secret(munin, console, visitor):
    _, [link], form = await secret_at(console, "/people", name="Kim")
    assert (await console.send("/people", **form)).to_copy == [link]
    munin.memory.part(Answers).clear()

    assert "done already" in (await console.send("/people", **form)).text
    assert (await visitor().get(link.removeprefix(munin.url))).status == 200


async def test_typed_text_outlasts_a_refusal_a_reload_and_the_loss_of_its_page(
    page, clock, password
):
    typed = {"content": "Twice a <day>\n薬", "long:content": ""}
    for path in ("/new", "/review/gone/edit"):
        await send(page, path, {**typed, "namespace": "not * a name"})
        await page.reload()
        await page.goto("/")
        await page.go_back()
        await expect(page.get_by_role("alert")).to_be_visible()
        await expect(page.locator("textarea")).to_have_value(typed["content"])

    clock.advance(days=31)
    await send(page, "/review/gone/edit", typed)
    await sign_in(page, password)
    await expect(page.get_by_text("You are signed in again")).to_be_visible()
    await expect(page.locator("textarea")).to_have_value(typed["content"])


async def test_a_password_is_not_kept_in_the_page_that_asks_to_sign_in_again(page, clock):
    await page.goto("/account")
    await page.get_by_label("Current password").fill("the old secret words")
    await page.get_by_label("New password").fill("the new secret words")
    clock.advance(days=31)

    await page.keyboard.press("Enter")

    await page.get_by_role("heading", name="Sign in to go on").wait_for()
    assert "secret words" not in await page.content()


async def test_a_text_too_long_to_send_stays_in_its_box(page):
    await page.goto("/new")
    await page.evaluate(
        """() => {
            for (const one of document.querySelectorAll("[required]")) one.required = false;
            document.querySelector("textarea").value = "薬".repeat(400_000);
            document.querySelector("textarea").form.requestSubmit();
        }"""
    )

    assert "too long" in await page.locator("textarea").evaluate("box => box.validationMessage")


async def test_back_to_a_refused_sign_in_is_no_browser_error(page, password):
    await page.get_by_role("button", name="Sign out").click()
    await sign_in(page, "not the password")
    await page.get_by_role("alert").wait_for()
    await sign_in(page, password)
    await page.get_by_role("button", name="Sign out").wait_for()

    assert (await page.go_back()).status == 200


async def test_signing_out_of_an_old_page_ends_on_a_page(console, password, clock):
    old = (await console.get("/")).value("csrf_token")
    await console.send("/sign-in", name="owner", password=password)

    asked = await console.send("/sign-out", csrf_token=old)
    assert "still signed in" in asked.text
    fresh = asked.value("csrf_token")
    for _ in range(2):
        assert (await console.send("/sign-out", csrf_token=fresh)).path == "/sign-in"
    assert (await console.get("/")).path == "/sign-in"


async def test_the_address_of_every_form_leads_to_a_page(console):
    forms = [route.path for page in all_pages() for route in page.routes if route.method != "GET"]

    for path in (*forms, "/sign-out"):
        reply = await console.get(re.sub(r"\{[^}]*\}", "x", path))
        assert reply.status in (200, 404), path
        assert "<h1>" in reply.source, path
    assert (await console.get("/people/owner/suspend")).path == "/people/owner"


@pytest.mark.parametrize(
    ("method", "path", "options", "status"),
    [
        ("GET", "/nowhere", {}, 404),
        ("GET", "/static/none.css", {}, 404),
        ("GET", "/mcp", {}, 401),
        ("GET", "/", {"headers": {"Host": "else.example"}}, 403),
        ("POST", "/sign-in", {"headers": {"Origin": "https://else.example"}}, 403),
        ("POST", "/search", {}, 405),
        ("POST", "/sign-in", {"data": {"name": "x" * 50_000}}, 413),
        ("POST", "/join/none", {"data": b"password=\xff"}, 400),
    ],
)
async def test_a_browser_is_answered_with_a_page_and_a_program_as_before(
    munin, method, path, options, status
):
    def ask(**headers):
        given = {**options, "headers": {**headers, **options.get("headers", {})}}
        return munin.http.request(method, munin.url + path, **given)

    async with ask(**BROWSER, Origin=munin.url) as page, ask() as plain:
        assert (page.status, page.content_type) == (status, "text/html")
        assert 'href="/"' in await page.text()
        assert plain.status == status
        assert plain.content_type != "text/html"


async def test_a_form_that_is_too_large_is_explained(console):
    async with console.http.post("/new", data={"content": io.BytesIO(b"x" * 2**21)}) as reply:
        assert (reply.status, "Go back and send less" in await reply.text()) == (413, True)


async def test_too_many_tries_and_a_crash_are_pages_too(munin, monkeypatch):
    async def ask(path, **headers):
        async with munin.http.get(munin.url + path, headers={**BROWSER, **headers}) as reply:
            return reply.status, await reply.text(), reply.headers

    async def fail(request):
        raise RuntimeError("the inner cause")

    while (limited := await ask("/authorize"))[0] != 429:
        pass
    monkeypatch.setattr("munin_py.server.web.routes.console.signed_in", fail)
    crashed = await ask("/")

    assert "<h1>" in limited[1]
    assert (crashed[0], "Something went wrong" in crashed[1]) == (500, True)
    assert "inner cause" not in crashed[1]


async def test_a_refused_form_that_is_no_longer_kept_is_not_said_to_hold(console, clock):
    address, _, _ = await secret_at(console, "/new", namespace="not * a name", content="Dug")
    clock.advance(hours=2)

    page = await console.get(address)

    assert "was not saved" in page.text
    assert "still holds" not in page.text


async def test_what_is_forgotten_while_the_model_answers_is_not_shown(munin, owner, console):
    async def forget_and_answer(prompt):
        await owner.delete(**ROOF, forever=True)
        return "It is slate [1]."

    await owner.call("memory_write", **ROOF, content="The roof is slate.")
    async with scripted_model() as model:
        model.script = [forget_and_answer]
        await munin.memory.store_settings({"MUNIN_LLM_BASE_URL": model.url})

        page = await console.post("/ask", question="What is the roof?")

    assert "slate" not in page.source
    assert "What is the roof?" in page.source
