"""The links that a digest gives to each diff."""

from selectolax.lexbor import LexborHTMLParser


async def marked(web, since, until):
    answer = await web.client.get(f"/tasks/1/between/{since}/{until}", follow_redirects=True)
    assert answer.status_code == 200
    return [node.text() for node in LexborHTMLParser(answer.text).css("del, ins")], answer.text


async def test_a_link_leads_to_the_net_change_between_its_two_times(web):
    await web.bench.add()
    times = [
        (await web.bench.check(f"<p>The fee is {fee} euros</p>")).finish_time for fee in (10, 10, 20, 30, 40)
    ]
    assert (await marked(web, times[1], times[2]))[0] == ["10", "20"]
    assert (await marked(web, times[1], times[3]))[0] == ["10", "30"]
    assert "no longer kept" in (await marked(web, 0, times[0] - 1))[1]
