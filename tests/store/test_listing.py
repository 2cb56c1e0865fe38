from dataclasses import replace

from sqlalchemy import text

from tests.stored import FAILURE, RESULT, add_finished, column, submission, take
from trimton.model.failure import Kind
from trimton_store import search
from trimton_store.filters import Filters
from trimton_store.leases import hold
from trimton_store.repros import erase, list_repros
from trimton_store.results import finish
from trimton_store.tables import Repro, State


def found(store, **filters):
    with store.database.read() as session:
        return [repro.id for repro in list_repros(session, Filters(**filters), 50).repros]


def test_filters_and_search(store):
    plain = add_finished(store)
    crash = replace(FAILURE, kind=Kind.SEGFAULT, pass_name="canonicalize", message="100% of Größe is lost")
    odd = add_finished(store, replace(RESULT, failure=crash, triton="3.1.0", target="gfx942"), name="Flash.py")
    queued = store.submit(submission(), "ada").id
    assert found(store) == [queued, odd, plain]
    assert found(store, state="queued") == [queued]
    assert found(store, status="minimized") == [odd, plain]
    assert (
        found(store, kind="segfault") == found(store, pass_name="canonicalize") == found(store, triton="3.1.0") == [odd]
    )
    assert found(store, target="sm_90") == [queued, plain]
    assert (
        found(store, target="sm_90", state="done") == found(store, group_id=column(store, plain, "group_id")) == [plain]
    )
    assert found(store, text="LOST flash GRÖßE") == found(store, text="%") == [odd]
    assert found(store, text=FAILURE.signature) == [plain]
    assert found(store, text="lost coalesce") == found(store, text="\0") == found(store, text="l_st") == []


def test_search_finds_all_that_a_row_shows(store):
    failed, lease = store.submit(submission(), "github:grace").id, take(store)
    with store.database.write() as session:
        finish(session, hold(session, lease), State.FAILED, "No module named einops.")
    fine = add_finished(store, replace(RESULT, failure=None, summary="Nothing went wrong."))
    crash = add_finished(
        store, replace(RESULT, failure=replace(FAILURE, kind=Kind.LLVM_ERROR, message="Cannot select"))
    )
    shown = {"LLVM error": crash, "llvm_error": crash, crash: crash, "EINOPS": failed, "grace": failed, "wrong": fine}
    assert {words: found(store, text=words) for words in shown} == {words: [case] for words, case in shown.items()}
    assert found(store, text='"einops" OR x*') == []


def test_search_gives_the_same_through_its_index_as_without(store, monkeypatch):
    cases = [add_finished(store, name=name) for name in ("xylophone.py", "phone_xylo.py", "other.py")]
    with store.database.write() as session:
        erase(session, cases.pop())
    for most in (1000, 1):
        monkeypatch.setattr(search, "MOST_CANDIDATES", most)
        assert (found(store, text="xylo ph"), found(store, text="lophon")) == (cases[::-1], cases[:1])
        assert found(store, text="other.py") == []


def test_a_rare_word_is_looked_up(store):
    add_finished(store)
    with store.database.read() as session:
        query = Filters(text="coalesce").cases(session).with_only_columns(Repro.id).order_by(None)
        sql = query.compile(session.get_bind(), compile_kwargs={"literal_binds": True})
        if store.database.engine.name == "sqlite":
            plan, index = session.connection().exec_driver_sql(f"EXPLAIN QUERY PLAN {sql}"), "rowid="
        else:
            session.execute(text("SET LOCAL enable_seqscan = off"))
            plan, index = session.connection().exec_driver_sql(f"EXPLAIN {sql}"), "trigrams"
        assert index in str(plan.all())


def test_pages_neither_skip_nor_repeat_while_cases_arrive(store):
    ids = [store.submit(submission(), "ada").id for _ in range(6)]
    pages, before = [], None
    while before or not pages:
        with store.database.read() as session:
            page = list_repros(session, Filters(), 2, before)
        pages.append([repro.id for repro in page.repros])
        before = page.next
        store.submit(submission(), "ada")
    assert pages == [[ids[5], ids[4]], [ids[3], ids[2]], [ids[1], ids[0]]]
