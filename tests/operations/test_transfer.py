import ast
import gzip
import json
import shutil

import pytest
from django.conf import settings
from django.core.management import call_command

from memory.errors import Conflict, InvalidInput, NotFound
from memory.evidence.audit import audit
from memory.models import EmbeddingVersion, Job, Memory, Space, Tenant
from memory.recall.cache import hot_indexes
from memory.transfer.importing import import_export
from memory.transfer.lines import is_export
from memory.transfer.tables import JOB_REFERENCES, UNOWNED, carried_tables, path_to
from tests.memory.evidence.helpers import record
from tests.operations.contents import contents, exported, tables_of
from tests.operations.sample import ERASED, fill_other_tables, write_sample
from tests.support.api import Api
from tests.workspace.helpers import Workspace

committing = pytest.mark.django_db(transaction=True)


def start_afresh():
    call_command("flush", interactive=False, reset_sequences=False)
    shutil.rmtree(settings.MEDIA_ROOT, ignore_errors=True)
    hot_indexes.clear()


def test_every_model_is_carried_or_left_out_on_purpose():
    ownerless = [
        name
        for name, table in carried_tables().items()
        if table not in UNOWNED and not path_to(Tenant, table)
    ]
    assert not ownerless, "Give it a tenant or a space, or list it in memory/transfer/tables.py."


def test_every_row_id_in_a_jobs_input_is_known():
    names = {
        keyword.arg
        for path in settings.BASE_DIR.glob("[!._]*/**/*.py")
        if "enqueue(" in (source := path.read_text()) and "tests" not in path.parts
        for call in ast.walk(ast.parse(source))
        if isinstance(call, ast.Call) and getattr(call.func, "id", "") == "enqueue"
        for keyword in call.keywords
    }
    # `space` is the input of a job that has no space of its own, and is not exported.
    others = {"space_id", "due_at", "scope_was_chosen", "space"}
    assert names - others == set(JOB_REFERENCES), "See memory/transfer/tables.py."


@committing
def test_everything_arrives_as_it_left(api, other_api, run_jobs, tmp_path):
    other_api.remember("I sail", user_id="noor")
    write_sample(api, run_jobs)
    fill_other_tables(api.tenant)
    before = exported(tmp_path / "before.jsonl")
    assert set(tables_of(before)) == {*carried_tables(), "file"}
    head = audit(api.tenant.pk).head
    start_afresh()

    report = import_export(before)

    assert not report.notes
    assert report.counts == json.loads(before.read_text().splitlines()[-1])["end"]
    assert contents(exported(tmp_path / "after.jsonl")) == contents(before)
    arrived = audit(Tenant.objects.get(name="default").pk)
    assert (arrived.fault, arrived.head, arrived.erased) == (None, head, 1)
    assert "I keep bees" in api.recall("beekeeping")["text"]
    assert api.remember(ERASED, session_id="s-2")["message_ids"] == []
    run_jobs()
    assert not Job.objects.exclude(error="").exists()
    assert Memory.objects.get(content__startswith="A queued note").space.user_id == "ines"
    # Erasure still finds the files, in the folder of the space's new id.
    assert any(settings.MEDIA_ROOT.glob("*/*"))
    api.post("/v1/erase", user_id="ines", all=True)
    assert not any(settings.MEDIA_ROOT.glob("*/*"))


@committing
@pytest.mark.skipif(not settings.DATABASE_URL, reason="It needs PostgreSQL")
def test_everything_moves_from_postgresql_to_sqlite(api, run_jobs, server, tmp_path):
    write_sample(api, run_jobs)
    fill_other_tables(api.tenant)
    before = exported(tmp_path / "before.jsonl")
    embedded = {"MEMPLANE_HOME": str(tmp_path / "home"), "DATABASE_URL": "", "REDIS_URL": ""}

    for command in (["import", before], ["export", tmp_path / "after.gz"]):
        result = server.run(*command, **embedded)
        assert result.returncode == 0, result.stderr

    assert contents(tmp_path / "after.gz") == contents(before)


@committing
def test_an_imported_statement_can_be_contradicted(api, tmp_path):
    api.post("/memories", user_id="ines", content="The dose is 5 mg.")
    file = exported(tmp_path / "ines.jsonl", "default", "ines")
    api.post("/v1/erase", user_id="ines", all=True)

    import_export(file)

    api.post("/memories", user_id="ines", content="The dose is 50 mg.")
    assert len(api.get("/v1/contradictions", user_id="ines")["items"]) == 1


@committing
def test_a_user_joins_a_tenant_in_use(api, run_jobs, tmp_path):
    record(api, "Before Ines", user_id="tomas")
    api.remember("Tomas sails", user_id="tomas")
    Workspace(api, "tomas").memorize("Tomas has a boat.")
    ids = write_sample(api, run_jobs)
    why = api.get(f"/v1/why/{ids['memory_id'][0]}", user_id="ines")
    file = exported(tmp_path / "ines.jsonl", "default", "ines")
    assert "omas" not in "".join(
        json.dumps([row | {"vector": ""} for row in rows]) for rows in tables_of(file).values()
    )
    assert not {"memory.apikey", "auth.user"} & set(tables_of(file))
    start_afresh()
    here = Api(Tenant.objects.create(name="team"))
    for step in ("One", "Two", "Three"):
        record(here, step, user_id="noor")
    head = audit(here.tenant.pk).head

    import_export(file, "team")

    assert here.get(f"/v1/why/{ids['memory_id'][0]}", user_id="ines") == why
    arrived = audit(here.tenant.pk, head)
    assert (arrived.fault, arrived.held) == (None, 8)
    assert here.remember(ERASED, session_id="s-2")["message_ids"] == []
    assert "nine" in json.dumps(Workspace(here).retrieve("When does the office open?"))
    with pytest.raises(Conflict, match="'ines' is already here"):
        import_export(file, "team")
    with pytest.raises(Conflict, match="clash with what is here"):
        import_export(file, "elsewhere")


@committing
def test_a_tenant_goes_alone_and_is_embedded_with_the_model_here(
    api, other_api, run_jobs, tmp_path
):
    api.remember("I keep bees")
    other_api.remember("I sail")
    EmbeddingVersion.objects.update(model="another")
    file = exported(tmp_path / "tenant.jsonl", "default")
    assert "I sail" not in file.read_text()
    with pytest.raises(Conflict, match="already in use"):
        import_export(file)
    with pytest.raises(Conflict, match="already here, for another"):
        import_export(file, "copy")
    with pytest.raises(NotFound, match="no user 'nobody'"):
        exported(tmp_path / "none.jsonl", "default", "nobody")
    start_afresh()
    fresh = Api(Tenant.objects.create(name="default"))
    Api(Tenant.objects.create(name="other")).remember("Hello")

    import_export(file)
    run_jobs()

    assert fresh.stored() == api.stored() == ["I keep bees"]
    versions = Memory.objects.get(content="I keep bees").embeddings.values_list("version__status")
    assert sorted(versions) == [("active",), ("retired",)]


@committing
def test_a_damaged_file_imports_nothing_and_a_resaved_one_everything(api, tmp_path):
    api.remember("Café ☕")
    Workspace(api).memorize("The office opens at nine.")
    text = exported(tmp_path / "whole.jsonl").read_text()
    lines = text.splitlines(keepends=True)
    file = tmp_path / "changed.jsonl"
    start_afresh()
    damaged = {
        "last line is missing": "".join(lines[:-1]),
        "damaged or cut short": text[:-40],
        "lines were lost": "".join(line for line in lines if '{"table":"memory.event"' not in line),
        "which the file lacks": "".join(x for x in lines if '{"table":"memory.space"' not in x),
        "colour is no column": text.replace('"kind":', '"colour":1,"kind":'),
        "bad row": text.replace('"valid_from":"', '"valid_from":"soon'),
        "content cannot be null": text.replace('"content":"Café ☕"', '"content":null'),
        "newer Memplane": text.replace('"memplane_export":1', '"memplane_export":2'),
        "no row of a table": text.replace('"memory.space"', '"auth.group"'),
    }
    for cause, changed in damaged.items():
        file.write_text(changed)
        with pytest.raises(InvalidInput, match=cause):
            import_export(file)
        assert not Space.objects.exists() and not any(settings.MEDIA_ROOT.glob("*/*"))

    windows = text.replace("\n", "\r\n") + "\r\n"
    sorted_keys = "\n".join(json.dumps(json.loads(line), sort_keys=True) for line in lines)
    packed = gzip.compress(windows.encode("utf-16"))
    for saved in (windows.encode("utf-8-sig"), packed, sorted_keys.encode()):
        file.write_bytes(saved)
        assert is_export(file)
        import_export(file)
        assert api.stored() == ["Café ☕"]
        start_afresh()
    assert not is_export(tmp_path)
