from dataclasses import replace

from tests.stored import FAILURE, RESULT, add_finished, column, submission
from trimton.oracle.failure import Kind
from trimton_store.repros import Filters, list_repros


def found(desk, **filters):
    with desk.database.read() as session:
        return [repro.id for repro in list_repros(session, Filters(**filters), 50).repros]


def test_filters_and_search(desk):
    plain = add_finished(desk)
    crash = replace(FAILURE, kind=Kind.SEGFAULT, pass_name="canonicalize", message="100% of Größe is lost")
    odd = add_finished(desk, replace(RESULT, failure=crash, triton="3.1.0", target="gfx942"), name="Flash.py")
    queued = desk.submit(submission(), "ada").id
    assert found(desk) == [queued, odd, plain]
    assert found(desk, state="queued") == [queued]
    assert found(desk, status="minimized") == [odd, plain]
    assert found(desk, kind="segfault") == found(desk, pass_name="canonicalize") == found(desk, triton="3.1.0") == [odd]
    assert found(desk, target="sm_90") == [queued, plain]
    assert found(desk, target="sm_90", state="done") == found(desk, group_id=column(desk, plain, "group_id")) == [plain]
    assert found(desk, text="LOST flash GRÖßE") == found(desk, text="%") == [odd]
    assert found(desk, text=FAILURE.signature) == [plain]
    assert found(desk, text="lost coalesce") == found(desk, text="\0") == found(desk, text="l_st") == []


def test_pages_neither_skip_nor_repeat_while_cases_arrive(desk):
    ids = [desk.submit(submission(), "ada").id for _ in range(6)]
    pages, before = [], None
    while before or not pages:
        with desk.database.read() as session:
            page = list_repros(session, Filters(), 2, before)
        pages.append([repro.id for repro in page.repros])
        before = page.next
        desk.submit(submission(), "ada")
    assert pages == [[ids[5], ids[4]], [ids[3], ids[2]], [ids[1], ids[0]]]
