"""The filters that no facet holds give the same hits, whether their keys are looked up or the best hits are sifted."""

import pytest
from homes import tool_use

from recall_skill import Recall
from tiers.index import term_index

WAYS = {"looked up": {}, "sifted": {"_LISTED_KEYS": 0}, "sifted in vain": {"_LISTED_KEYS": 0, "_SPARE": 0.1}}


@pytest.fixture
def kilns(home):
    """Those that pass the filters say least of the question, so they are the last to be met."""
    for day in range(1, 21):
        path, tag = ("src/fire.py", "pottery") if day % 5 == 0 else ("docs/fire.py", "other")
        said = "The kiln is cold." + " Nothing else is of note here." * (day + 40 * (tag == "pottery"))
        edit = tool_use("write_file", {"path": path, "content": "pass"}, {"success": True})
        home.session(f"2026-04-{day:02} 09:00", said, edit, "Done.", session=f"s{day}")
        home.episode(f"2026-04-{day:02} 09:00", "Looked at the kiln.", tag, f"s{day}")
    return home


@pytest.mark.parametrize(
    "narrowing", [{"tag": "pottery"}, {"file": "src/fire.py"}, {"tag": "pottery", "file": "fire.py"}]
)
def test_each_way_finds_just_the_conversations_that_pass(kilns, monkeypatch, narrowing):
    replies = []
    for settings in WAYS.values():
        for name, value in settings.items():
            monkeypatch.setattr(term_index, name, value)
        asked = [{}, {"exact": True}, {"since": "2026-04-11"}]
        replies.append([kilns.ask("kiln is cold", **narrowing, **more) for more in asked])
    for reply, days in zip(replies[0], ([5, 10, 15, 20], [5, 10, 15, 20], [15, 20]), strict=True):
        assert {hit.session for hit in reply.hits} == {f"s{day}" for day in days}
        assert (reply.searched.sessions, reply.searched.episodes) == (len(days), len(days))
    assert all([one.hits for one in other] == [one.hits for one in replies[0]] for other in replies[1:])


def test_a_remembered_filter_sees_a_later_tag(kilns):
    recall = Recall(kilns.path)
    assert recall.ask("kiln", tag="pottery").searched.sessions == 4
    kilns.episode("2026-04-21 09:00", "More of the kiln.", "pottery", "s1")
    assert "s1" in [hit.session for hit in recall.ask("kiln is cold", tag="pottery").hits]
