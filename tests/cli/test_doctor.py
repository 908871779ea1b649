import shutil

from tests.cli.running import admin_json

MODEL = "sentence-transformers/all-MiniLM-L6-v2"


async def fixes(**settings):
    report = await admin_json("--init", "doctor", status=1, **settings)
    return {problem["name"]: problem["fix"] for problem in report["problems"]}


async def test_doctor_names_a_problem_and_its_fix(tmp_path):
    await admin_json("--init", "status")
    (tmp_path / "data" / "munin.db").chmod(0o644)

    assert "chmod 600" in (await fixes())["open_file"]


async def test_doctor_names_a_missing_model_and_downloads_nothing(tmp_path):
    assert "fetch-model" in (await fixes(MUNIN_EMBEDDINGS_ENABLED="true"))["model_missing"]
    assert not (tmp_path / "data" / "models").exists()


async def test_doctor_tells_a_sound_model_from_a_damaged_one(model, model_cache, tmp_path):
    assert (await admin_json("--init", "doctor"))["ok"]
    shutil.copytree(model_cache / MODEL, tmp_path / "cache" / MODEL)
    (tmp_path / "cache" / MODEL / "tokenizer.json").write_bytes(b"damaged")

    found = await fixes(MUNIN_EMBEDDINGS_CACHE_DIR=str(tmp_path / "cache"))

    assert "pinned SHA-256" in found["model_failed"]
