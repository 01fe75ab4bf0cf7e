from browser_worker.lane import Lane, Seat
from browser_worker.manners import Defer, Manners, Wait


def test_a_backlog_waits_a_little_and_the_rest_comes_back_one_by_one():
    manners = Manners()
    turns = [manners.turn("a", rate=1, now=100) for _ in range(6)]
    assert turns[:3] == [Wait(0), Wait(1), Wait(2)]
    assert [(type(turn), turn.seconds) for turn in turns[3:]] == [(Defer, 3), (Defer, 4), (Defer, 5)]
    assert manners.turn("b", rate=1, now=100) == Wait(0)
    assert manners.turn("a", rate=1, now=100, urgent=True) == Wait(3)


def test_a_site_that_asks_for_a_pause_gets_up_to_an_hour():
    manners = Manners()
    manners.close("a", 86_400, now=0)
    assert manners.turn("a", rate=0, now=600) == Defer(3000, "a asked for a pause")
    assert manners.turn("a", rate=0, now=600, urgent=True) == Wait(0)
    assert manners.turn("a", rate=0, now=3600) == Wait(0)


def fill(lane, site, times, recall="recall"):
    seats = [Seat(since, recall) for since in times]
    for seat in seats:
        lane.enter(site, seat)
    return seats


def test_a_site_has_every_slot_until_it_turns_out_slow():
    lane = Lane(slots=4, slow=3)
    seats = fill(lane, "a", [0, 0, 0, 1])
    assert (lane.is_over_share("a", now=2), lane.surplus(now=2)) == (False, [])
    assert (lane.is_over_share("a", now=4), lane.surplus(now=4)) == (True, seats[3:])
    assert not lane.is_over_share("b", now=4)


def test_one_page_that_hangs_does_not_make_its_site_slow():
    lane = Lane(slots=4, slow=3)
    fill(lane, "a", [0, 20, 20, 20])
    assert (lane.is_over_share("a", now=21), lane.surplus(now=21)) == (False, [])


def test_a_check_with_effects_is_not_recalled():
    lane = Lane(slots=4, slow=3)
    fill(lane, "a", [0, 0, 0, 0], recall=None)
    assert lane.surplus(now=10) == []


def test_a_site_that_was_slow_is_held_to_its_share_until_it_is_quick_again():
    lane = Lane(slots=4, slow=3)
    lane.leave("a", *fill(lane, "a", [0]), now=5)
    fill(lane, "a", [5, 5, 5])
    assert lane.is_over_share("a", now=5)
    for _ in range(3):
        lane.leave("a", *fill(lane, "a", [5]), now=5)
    assert not lane.is_over_share("a", now=5)
