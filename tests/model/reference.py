"""What the scripts must do, as a model with no gate, no clock and no Redis. It sees each operation with its reply."""

from dataclasses import dataclass, field

from scripts import Ref, unpack


def agent_of(agents, step):
    return agents[int(step[0]) - 1]


def is_choosing(agents, step):
    return agent_of(agents, step).get("chooses") and step.count(".") == 1


@dataclass
class Review:
    token: str
    agents: list
    run: int = 1
    status: str | None = None  # until the run has ended
    failed_agent: str | None = None
    findings: dict = field(default_factory=dict)  # of the steps that are done
    late: dict = field(default_factory=dict)
    gaps: set = field(default_factory=set)
    second_stages: int = 0
    attempts: dict = field(default_factory=dict)  # step -> the attempt that is being paid for

    def is_open(self, step):
        return not self.status and step not in self.findings and step not in self.gaps

    @property
    def is_mergeable(self):
        return len(self.findings) + len(self.gaps) == len(self.agents) + self.second_stages

    def succeed(self, step, payload):
        self.findings[step] = None if is_choosing(self.agents, step) else payload
        if is_choosing(self.agents, step) and payload:
            self.second_stages += (len(unpack(payload)) + 1) // 2


class Reference:
    def __init__(self, agents):
        self.agents = agents
        self.reviews = {}
        self.outcomes = {}  # run token -> (status, the agent that failed first)
        self.holdings = {}  # (worker, serial) -> Ref
        self.doubted = set()  # holdings whose result may be gone
        self.claimable = set()  # (token, step) that may run again although an attempt is out

    def observe(self, operation, reply):
        name, *arguments = operation
        getattr(self, f"_{name}", lambda *_: None)(reply, *arguments)

    def _live(self, ref):
        review = self.reviews.get((ref.tenant, ref.review))
        return review if review and review.token == ref.token else None

    def _end(self, review, status, agent=None):
        if not review.status:
            review.status, review.failed_agent, review.attempts = status, agent, {}
            self.outcomes[review.token] = (status, agent)

    def _create(self, reply, tenant, new, *_):
        if (tenant, new["id"]) in self.reviews:
            assert reply["review"]["token"] == self.reviews[tenant, new["id"]].token
        elif reply["verdict"] != "unavailable":  # a repeat, after a delete took its text
            assert reply["verdict"] == "ok"
            self.reviews[tenant, new["id"]] = Review(reply["review"]["token"], self.agents)

    def _get(self, reply, tenant, _stores, review_id, _steps):
        review, view = self.reviews.get((tenant, review_id)), reply.get("review")
        assert bool(review) == bool(view)
        if review:
            assert view["status"] in ([review.status] if review.status else ["queued", "running"])
            assert (view["run"], view.get("error", {}).get("agent")) == (review.run, review.failed_agent)
        if review and review.status == "completed":
            assert sorted(filter(None, view["findings"].split(","))) == sorted(filter(None, review.findings.values()))
            assert [gap["agent"] for gap in view.get("gaps", [])] == ["extra"] * len(review.gaps)

    def _cancel(self, _reply, tenant, _stores, review_id):
        if review := self.reviews.get((tenant, review_id)):
            self._end(review, "cancelled")

    def _delete(self, reply, tenant, stores, review_id, _nonce):
        self._cancel(reply, tenant, stores, review_id)
        self.reviews.pop((tenant, review_id), None)

    def _retry(self, reply, tenant, _stores, review_id, nonce, *_):
        review = self.reviews.get((tenant, review_id))
        if review and review.status in ("failed", "cancelled") and not review.token.endswith(nonce):
            assert reply["verdict"] == "ok"
            review.token, review.run = reply["review"]["token"], review.run + 1
            review.status, review.failed_agent, review.gaps = None, None, set()
            for step in review.late.keys() - review.findings.keys():
                review.succeed(step, review.late[step])

    def _claim(self, grant, tenant, _context, fields, worker, serial):
        ref = Ref(tenant, **fields)
        if grant and (worker, serial) not in self.holdings:
            review = self._live(ref)
            assert review and review.is_open(ref.step), "a step started although nothing waits for it"
            assert ref.step not in review.attempts or (ref.token, ref.step) in self.claimable, "a call is paid twice"
            self.claimable.discard((ref.token, ref.step))
            review.attempts[ref.step] = ref.attempt
            self.holdings[worker, serial] = ref

    def _claim_together(self, grants, refs, worker, first_serial):
        for serial, (grant, ref) in enumerate(zip(grants, refs, strict=bool(grants)), first_serial):
            assert not grant or grant["agent"] == agent_of(self.agents, ref.step)["name"]
            self._claim(grant, ref.tenant, None, ref.fields(), worker, serial)

    def _reclaim(self, kept, tenant, context, fields, worker, serial):
        if kept and (worker, serial) not in self.holdings:
            self._claim(kept, tenant, context, fields, worker, serial)
            self.doubted.add((worker, serial))

    def _forget_attempt(self, ref):
        if (review := self._live(ref)) and review.attempts.get(ref.step) == ref.attempt:
            del review.attempts[ref.step]

    def _release(self, _reply, worker, serial, kind, *_):
        if not (ref := self.holdings.pop((worker, serial), None)):
            return
        review = self._live(ref)
        is_in_doubt = kind == "unreported" or (worker, serial) in self.doubted
        if kind == "handed_back":
            self._forget_attempt(ref)
        elif is_in_doubt and review and review.attempts.get(ref.step) == ref.attempt:
            self.claimable.add((ref.token, ref.step))

    def _sweep(self, reply, *_):
        for holding in [holding for holding in self.holdings if holding[0] in reply["dead_workers"]]:
            self._forget_attempt(self.holdings.pop(holding))

    def _requeue(self, *_):
        self.doubted |= self.holdings.keys()
        held = {(ref.token, ref.step, ref.attempt) for ref in self.holdings.values()}
        for review in self.reviews.values():
            unheld = [step for step, attempt in review.attempts.items() if (review.token, step, attempt) not in held]
            self.claimable |= {(review.token, step) for step in unheld}

    def _apply(self, _reply, tenant, _context, result):
        ref = Ref(tenant, *(result[name] for name in ("review", "token", "step", "run", "attempt")))
        if not (review := self._live(ref)):
            return
        if result["outcome"] == "done" and review.is_open(ref.step):
            review.succeed(ref.step, result["payload"])
        elif result["outcome"] == "done" and review.status and ref.step not in review.gaps:
            review.late.setdefault(ref.step, result["payload"])
        elif review.is_open(ref.step) and review.attempts.get(ref.step) == ref.attempt:
            del review.attempts[ref.step]
            if result["outcome"] == "failed":
                review.gaps.add(ref.step)
                if not (agent := agent_of(self.agents, ref.step)).get("optional"):
                    self._end(review, "failed", agent["name"])

    def _offer(self, reply, tenant, context, *results):
        for result in [] if isinstance(reply, dict) else results:
            self._apply(reply, tenant, context, result)

    def _finish(self, is_finished, tenant, review_id, token, _report, *results):
        review = self.reviews.get((tenant, review_id))
        is_live = review and review.token == token and not review.status
        assert is_finished == bool(is_live and all(review.is_open(result["step"]) for result in results))
        if is_finished:
            for result in results:
                review.succeed(result["step"], result["payload"])
            assert review.is_mergeable, "a report lacks a part"
            self._end(review, "completed")

    def check_end(self, end):
        assert self.outcomes.get(end["token"]) == (end["status"], end.get("error", {}).get("agent")), "a run ends twice"
