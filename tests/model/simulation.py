"""A fleet in miniature around the real scripts. Messages are reordered, repeated and lost, replies are lost, and
workers freeze and die, all as one seed says."""

import itertools
import random
from collections import Counter
from dataclasses import dataclass, field

import scripts
from reference import Reference, agent_of, is_choosing
from scripts import pack

# "1:1" with "x", and "1" with "1:x", would be one key if tenant and id were simply joined.
NAMES = [(tenant, review_id) for tenant in ("1", "1:1", "2034250086314766337") for review_id in ("x", "1:x", "7")]


@dataclass
class Worker:
    name: str
    serials: itertools.count = field(default_factory=lambda: itertools.count(1))
    running: dict = field(default_factory=dict)  # serial -> Ref
    claiming: set = field(default_factory=set)
    frozen: bool = False


class Simulation:
    def __init__(self, store, seed, agents, limit, tenant_limit):
        self.store = store.configure(main={"max_in_flight": limit}, tenant={"max_in_flight": tenant_limit})
        self.agents, self.limit, self.tenant_limit = agents, limit, tenant_limit
        self.random = random.Random(seed)
        self.reference = Reference(agents)
        self.names = (f"worker-{number}" for number in itertools.count())
        self.workers = [Worker(next(self.names)) for _ in range(3)]
        self.calls, self.results = [], []  # Kafka
        self.announced = set()
        self.cohorts = Counter()  # by the state that they were seen in
        self.batch = []
        self.has_faults = True

    def run(self, actions):
        work = [self.claim] * 8 + [self.end_calls] * 6 + [self.apply] * 8 + [self.tick] * 3
        callers = [self.submit] * 3 + [self.look] * 2 + [self.retry]
        upsets = [self.cancel, self.delete, self.freeze, self.kill, self.hand_back, self.lose_topics]
        for _ in range(actions):
            self.random.choice(upsets if self.happens(0.04) else work + callers)()
            if self.happens(0.4):
                self.flush()
        self.settle()

    def settle(self):
        """With no more faults, every run must end and be announced, and nothing may be left over."""
        self.flush()
        self.has_faults = False
        for worker in self.workers:
            worker.frozen = False
        for _ in range(400):
            for action in [self.tick, *[self.claim] * len(self.calls), *[self.end_calls] * 12]:
                action()
            while self.results:
                self.apply()
            self.flush()
            unended = [name for name, review in self.reference.reviews.items() if not review.status]
            if not (unended or self.reference.holdings or self.batch) and self.announced == set(
                self.reference.outcomes
            ):
                break
        else:
            raise AssertionError(f"a run never ends, or its end is never announced: {unended}")
        for tenant, review_id in NAMES:
            self.send(["get", tenant, None, review_id, False])
        self.tick_for(40)
        assert self.store.leftovers() == []

    def tick_for(self, count):
        for _ in range(count):
            self.tick()
            self.flush()

    def happens(self, probability):
        return self.has_faults and self.random.random() < probability

    def send(self, operation, on_reply=None):
        self.batch.append((operation, on_reply))

    def execute(self, operations):
        replies = self.store.batch(operations)
        for operation, reply in zip(operations, replies, strict=True):
            self.reference.observe(operation, reply)
        for end in self.store.ends:
            self.reference.check_end(end)
        views = [reply["review"] for reply in replies if isinstance(reply, dict) and "review" in reply]
        self.cohorts.update(view["cohort"]["state"] for view in views + self.store.ends if view["cohort"])
        in_main = [ref.tenant for ref in self.reference.holdings.values() if self.lane_of(ref) == "main"]
        # A worker that was taken for dead may keep a call whose permit has gone to another.
        allowance = len(self.reference.doubted & self.reference.holdings.keys())
        assert len(in_main) <= self.limit + allowance
        assert max(map(in_main.count, in_main), default=0) <= self.tenant_limit + allowance
        outbox = self.store.take_calls(), self.store.ends, self.store.merges
        self.store.ends, self.store.merges = [], []
        return replies, outbox

    def flush(self):
        batch, self.batch = self.batch, []
        operations = [operation for operation, _ in batch]
        if self.happens(0.05):
            self.execute(operations)  # and the reply is lost
        replies, (calls, ends, merges) = self.execute(operations)
        for (_, on_reply), reply in zip(batch, replies, strict=True):
            if on_reply:
                on_reply(reply)
        for _, group in itertools.groupby(self.surviving(calls), lambda ref: ref.token):
            refs = list(group)
            self.calls += refs
            for delivered in [[ref] for ref in refs] if self.happens(0.2) else [refs]:
                self.send_unless_lost(scripts.published(*delivered))
        for end in self.surviving(ends):
            self.announced.add(end["token"])
            self.send_unless_lost(scripts.announced(end))
        for merge in self.surviving(merges):
            self.send(scripts.finish(merge))

    def surviving(self, items):
        return [item for item in items if not self.happens(0.1)]

    def send_unless_lost(self, operation):
        if not self.happens(0.1):
            self.send(operation)

    def consume(self, topic):
        index = self.random.randrange(len(topic))
        return topic[index] if self.happens(0.2) else topic.pop(index)

    def some_worker(self):
        return self.random.choice([worker for worker in self.workers if not worker.frozen] or self.workers)

    def lane_of(self, ref):
        return agent_of(self.agents, ref.step)["lane"]

    # Callers

    def submit(self):
        self.send(self.store.creation(*self.random.choice(NAMES), self.agents))

    def on_some_review(self, name, *arguments):
        tenant, review_id = self.random.choice(NAMES)
        self.send([name, tenant, None, review_id, *arguments])

    def look(self):
        self.on_some_review("get", self.random.random() < 0.5)

    def cancel(self):
        self.on_some_review("cancel")

    def delete(self):
        for _ in range(3):
            self.on_some_review("delete", self.store.nonce())

    def retry(self):
        self.send(self.store.retrial(*self.random.choice(NAMES)))

    # Workers

    def claim(self):
        if not self.calls:
            return
        worker, ref = self.some_worker(), self.consume(self.calls)
        siblings = [other for other in self.calls if other.token == ref.token and other != ref]
        siblings = siblings if self.random.random() < 0.7 else []
        for other in siblings:
            self.calls.remove(other)
        wanted = {next(worker.serials): each for each in sorted([ref, *siblings], key=lambda each: each.step)}

        def on_reply(grants):
            worker.claiming -= wanted.keys()
            for (serial, each), grant in itertools.zip_longest(wanted.items(), grants):
                if grant:
                    worker.running[serial] = each
                elif worker not in self.workers:
                    self.calls.append(each)  # it died before it could commit

        worker.claiming |= wanted.keys()
        self.send(scripts.claim_together(list(wanted.values()), worker.name, min(wanted)), on_reply)

    def end_calls(self):
        worker = self.some_worker()
        if not worker.running:
            return
        serial, ref = self.random.choice(list(worker.running.items()))
        of_run = [each for each, other in worker.running.items() if other.token == ref.token]
        for each in of_run if self.random.random() < 0.5 else [serial]:
            self.end_call(worker, each)

    def end_call(self, worker, serial):
        ref, trouble = worker.running.pop(serial), None
        if self.happens(0.15):
            result = scripts.apply(ref, "failed")
        elif self.happens(0.15):
            result = scripts.apply(ref, "retry", wait_ms=self.random.choice([0, 1500]))
        elif self.happens(0.05):
            result = scripts.apply(ref, "postponed")
            trouble = {"outage": self.happens(0.5), "code": "away", "message": "away", "wait_ms": 0}
        elif is_choosing(self.agents, ref.step):
            result = scripts.apply(ref, payload=pack(["a", "b", "c"][: self.random.randrange(4)]))
        else:
            result = scripts.apply(ref, payload=f"{ref.step}/{ref.attempt}")
        self.results.append(result)
        self.send(scripts.release(worker.name, serial, trouble=trouble))
        if not trouble:
            self.send(["resume", self.lane_of(ref)])

    def hand_back(self):
        worker = self.some_worker()
        for serial in worker.running:
            self.send(scripts.release(worker.name, serial, "handed_back"))
        worker.running.clear()

    def freeze(self):
        worker = self.random.choice(self.workers)
        worker.frozen = not worker.frozen

    def kill(self):
        self.workers[self.random.randrange(len(self.workers))] = Worker(next(self.names))

    def drop(self, worker, serial):
        if worker.running.pop(serial, None):
            self.send(scripts.release(worker.name, serial, "unreported"))

    def beat(self, worker):
        def on_heartbeat(reply):
            for serial, ref in list(worker.running.items()):
                if ref.token in reply["aborted"] and not self.happens(0.3):  # or else it ends first
                    self.drop(worker, serial)
            if reply["holdings"] != len(worker.running):
                self.reconcile(worker)

        self.send(["heartbeat", worker.name, 10], on_heartbeat)

    def reconcile(self, worker):
        def on_holdings(serials):
            for serial in sorted(set(serials) - worker.running.keys() - worker.claiming):
                self.send(scripts.release(worker.name, serial, "unreported"))

        for serial, ref in worker.running.items():
            operation = scripts.claim(ref, worker.name, serial, "reclaim")
            self.send(operation, lambda kept, serial=serial: kept or self.drop(worker, serial))
        self.send(["list_holdings", worker.name], on_holdings)

    # Mergers and operators

    def apply(self):
        if not self.results:
            return
        bundle = [self.consume(self.results)]
        for other in [other for other in self.results if other[3]["token"] == bundle[0][3]["token"]]:
            if self.random.random() < 0.8:
                self.results.remove(other)
                bundle.append(other)
        offer = scripts.offer(*bundle)

        def on_finished(is_finished):
            for application in [] if is_finished else bundle:
                self.send(application)

        def on_reply(merge):
            if isinstance(merge, dict) and self.happens(0.2):
                self.results += bundle  # the merger dies
            elif isinstance(merge, dict):
                self.send(scripts.finish_offer(offer, merge), on_finished)

        answered = sorted(result["step"] for *_, result in bundle if result["outcome"] == "done")
        is_whole = answered == ["1.1", "2.1", "3.1"] and len(bundle) == 3 and not is_choosing(self.agents, "3.1")
        if is_whole:
            self.send(scripts.finish_offer(offer), on_finished)
        else:
            self.send(offer, on_reply)

    def tick(self):
        self.flush()
        self.store.advance(1000)
        for worker in self.workers:
            if not worker.frozen:
                self.beat(worker)
        self.send(["sweep", not self.results, False])

    def lose_topics(self):
        self.flush()
        self.calls, self.results = [], []
        self.send(["requeue", "0"])
        self.flush()
