async def text_of(client, uri):
    reply = await client.rpc("resources/read", uri=uri)
    return reply["result"]["contents"][0]["text"] if "result" in reply else reply["error"]["code"]


async def test_entries_and_the_dashboard_are_resources(owner):
    await owner.call("memory_update_status", namespace="projects/malmö", phase="Digging")
    logged = await owner.call("memory_log", namespace="projects/malmö", content="Hit rock.")

    dashboard, status = (await owner.rpc("resources/list"))["result"]["resources"]

    assert "Digging" in await text_of(owner, dashboard["uri"])
    assert (await text_of(owner, status["uri"])).startswith("## Phase\nDigging")
    assert await text_of(owner, f"munin://entry/{logged['id']}") == "Hit rock."


async def test_a_hidden_resource_is_a_missing_one(munin, owner):
    kim = await munin.member("kim", {"shared/*": "rw"})
    await owner.call("memory_write", namespace="diary", key="june", content="Private")

    assert len((await kim.rpc("resources/list"))["result"]["resources"]) == 1
    for uri in ("munin://state/diary/june", "munin://state/diary/july", "file:///etc/hosts"):
        assert await text_of(kim, uri) == -32602


async def test_a_prompt_keeps_its_argument_as_a_quoted_name(owner):
    listed = (await owner.rpc("prompts/list"))["result"]["prompts"]

    got = await owner.rpc("prompts/get", name="resume", arguments={"project": 'a"\n{b}'})

    assert [prompt["name"] for prompt in listed] == ["resume", "handoff", "weekly_review"]
    assert '"a\\"\\n{b}"' in got["result"]["messages"][0]["content"]["text"]


async def test_a_researched_log_is_titled_with_its_day_in_the_owners_zone(munin, owner):
    researcher = await munin.token_for("owner", toolsets=("research",))
    await owner.call("memory_log", namespace="diary", content="Owl", occurred_at="2030-03-04T00:30")

    (hit,) = (await researcher.call("search", query="owl"))["results"]
    fetched = await researcher.call("fetch", id=hit["id"])

    assert hit["title"] == fetched["title"] == "diary/log of 2030-03-04"


async def test_a_researcher_is_told_what_is_outdated(munin, owner):
    researcher = await munin.token_for("owner", toolsets=("research",))
    old = await owner.call("memory_write", namespace="kim", key="dose", content="Takes 250 mg.")
    new = await owner.call("memory_log", namespace="kim", content="Now 375.", replaces=old["id"])

    titles = [hit["title"] for hit in (await researcher.call("search", query="dose"))["results"]]

    assert titles == ["kim/log of 2030-06-15", f"kim/dose (outdated by {new['id']})"]


async def test_an_outdated_resource_comes_with_what_replaced_it(owner):
    old = await owner.call("memory_write", namespace="kim", key="dose", content="Takes 250 mg.")
    await owner.call("memory_log", namespace="kim", content="Now 375.", replaces=old["id"])

    read = (await owner.rpc("resources/read", uri="munin://state/kim/dose"))["result"]

    assert [part["text"] for part in read["contents"]] == ["Takes 250 mg.", "Replaced by: Now 375."]
