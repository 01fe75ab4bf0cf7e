from browser_worker.pacing import Defer, SiteRateLimiter, SiteSlotLimiter, SlotLease, Wait


def test_a_backlog_waits_a_little_and_the_rest_comes_back_one_by_one():
    rates = SiteRateLimiter()
    turns = [rates.turn("a", rate=1, now=100) for _ in range(6)]
    assert turns[:3] == [Wait(0), Wait(1), Wait(2)]
    assert [(type(turn), turn.seconds) for turn in turns[3:]] == [(Defer, 3), (Defer, 4), (Defer, 5)]
    assert rates.turn("b", rate=1, now=100) == Wait(0)
    assert rates.turn("a", rate=1, now=100, urgent=True) == Wait(3)


def test_a_site_that_asks_for_a_pause_gets_up_to_an_hour():
    rates = SiteRateLimiter()
    rates.close("a", 86_400, now=0)
    assert rates.turn("a", rate=0, now=600) == Defer(3000, "a asked for a pause")
    assert rates.turn("a", rate=0, now=600, urgent=True) == Wait(0)
    assert rates.turn("a", rate=0, now=3600) == Wait(0)


def fill(limiter, site, times, recall="recall"):
    leases = [SlotLease(since, recall) for since in times]
    for lease in leases:
        limiter.acquire(site, lease)
    return leases


def test_a_site_has_every_slot_until_it_turns_out_slow():
    limiter = SiteSlotLimiter(slots=4, slow=3)
    leases = fill(limiter, "a", [0, 0, 0, 1])
    assert (limiter.is_over_share("a", now=2), limiter.surplus(now=2)) == (False, [])
    assert (limiter.is_over_share("a", now=4), limiter.surplus(now=4)) == (True, leases[3:])
    assert not limiter.is_over_share("b", now=4)


def test_one_page_that_hangs_does_not_make_its_site_slow():
    limiter = SiteSlotLimiter(slots=4, slow=3)
    fill(limiter, "a", [0, 20, 20, 20])
    assert (limiter.is_over_share("a", now=21), limiter.surplus(now=21)) == (False, [])


def test_a_check_with_effects_is_not_recalled():
    limiter = SiteSlotLimiter(slots=4, slow=3)
    fill(limiter, "a", [0, 0, 0, 0], recall=None)
    assert limiter.surplus(now=10) == []


def test_a_site_that_was_slow_is_held_to_its_share_until_it_is_quick_again():
    limiter = SiteSlotLimiter(slots=4, slow=3)
    limiter.release("a", *fill(limiter, "a", [0]), now=5)
    fill(limiter, "a", [5, 5, 5])
    assert limiter.is_over_share("a", now=5)
    for _ in range(3):
        limiter.release("a", *fill(limiter, "a", [5]), now=5)
    assert not limiter.is_over_share("a", now=5)


def test_slow_sites_have_one_share_between_them():
    limiter = SiteSlotLimiter(slots=4, slow=3)
    leases = [fill(limiter, site, [0])[0] for site in "abcd"]
    assert limiter.surplus(now=4) == leases[3:]
    limiter.release("d", leases[3], now=4, finished=False)
    assert [limiter.is_over_share(site, now=4) for site in "ade"] == [True, True, False]


def test_a_task_is_judged_by_its_own_last_check():
    limiter = SiteSlotLimiter(slots=4, slow=3)
    for task, took, finished in [("quick", 1, True), ("slow", 30, True), ("slow", 1, False)]:
        limiter.acquire("a", lease := SlotLease(0, "recall", task))
        limiter.release("a", lease, took, finished)
    fill(limiter, "a", [30, 30, 30])
    assert [limiter.is_over_share("a", 40, task) for task in ("quick", "slow", "new")] == [False, True, True]


def test_a_site_whose_quick_tasks_all_hang_gets_no_more_than_the_share():
    limiter = SiteSlotLimiter(slots=4, slow=3)
    for task in "1234":
        limiter.acquire("a", lease := SlotLease(0, "recall", task))
        limiter.release("a", lease, now=1)
    for task in "123":
        limiter.acquire("a", SlotLease(10, "recall", task))
    assert [limiter.is_over_share("a", now, "4") for now in (11, 14)] == [False, True]
