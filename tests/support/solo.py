"""A plan of one call, for tests that count calls."""

SOLO = {"plans": {"solo": {"agents": {"solo": {"prompt": "Review it."}}}}}


def submit_solo(fleet, count=1):
    """The ids of `count` new reviews."""
    return [fleet.api.submit(plan="solo")["id"] for _ in range(count)]


def statuses(fleet, ids):
    """Their statuses, once they have all ended."""
    return {fleet.api.wait(review_id)["status"] for review_id in ids}
