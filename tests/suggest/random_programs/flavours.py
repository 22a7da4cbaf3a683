"""What the programs of one build may use.

`suggest` reasons about a whole build: one thread or one allow() anywhere can rule a fix out
everywhere. So builds differ, and some have none of these.
"""

import random
from dataclasses import dataclass

PROGRAMS_PER_BUILD = 50
FEATURES = (
    "addresses",  # one side keeps or follows a pointer into the other
    "allow",  # ecalls inside ocalls
    "bundles",  # written by the user
    "callbacks",  # function pointers and virtual methods
    "enclave programs",  # which make ocalls; the others are the host's
    "threads",  # and locks and thread-locals
)
LANGUAGES = [("c", "c"), ("cpp", "cpp"), ("cpp", "c"), ("c", "cpp")]


@dataclass(frozen=True)
class Flavour:
    host_language: str
    enclave_language: str
    features: frozenset[str]
    enclave_source_given: bool

    def language(self, side):
        return self.host_language if side == "host" else self.enclave_language

    def __str__(self):
        words = [f"host.{self.host_language}", f"enclave.{self.enclave_language}"]
        hidden = [] if self.enclave_source_given else ["enclave's source not given"]
        return ", ".join([*words, *sorted(self.features), *hidden])


def flavour_of(seed):
    build = seed // PROGRAMS_PER_BUILD
    chance = random.Random(f"build {build}")
    # The periods 4, 5 and 7 share no factor, so every combination comes up.
    share = [1, 0, 0.7, 0.5, 0.3][build % 5]
    features = {feature for feature in FEATURES if chance.random() < share}
    source_given = build % 7 != 3
    if not source_given:
        features.discard("enclave programs")
    elif share >= 0.5:
        features.add("enclave programs")
    # `--fix` then gets a trace. Most of these builds leave room for the marks that need one.
    if source_given and build % 3 == 2:
        features.add("traced")
        if build % 9 != 8:
            features -= {"allow", "threads"}
    return Flavour(*LANGUAGES[build % 4], frozenset(features), source_given)


def builds_of(seeds):
    """The seeds, in lists that share a build."""
    builds = {}
    for seed in seeds:
        builds.setdefault(seed // PROGRAMS_PER_BUILD, []).append(seed)
    return list(builds.values())
