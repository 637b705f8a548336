"""The error of each tool's effects on simulated experiments: root mean square, on 10,000 new rows.

    python benchmarks/accuracy.py [--worlds FOLDER] [--cache FILE] [--peers-only]

The worlds are those of simulator.py, and with --worlds those of FOLDER/worlds.py, whose recorded errors
are in FOLDER/peers.json. Peers are slow, so --cache reads their errors from a file that --peers-only has
filled. They are not run on the world of a million rows.
"""

import argparse
import json
import sys
import warnings
from pathlib import Path

import numpy as np
import simulator
from peers import PEERS
from timing import ROLES, print_header, print_row


def all_worlds(folder):
    modules = [simulator]
    if folder:
        sys.path.append(str(folder))
        modules.insert(0, __import__("worlds"))
    for module in modules:
        for name, world in module.WORLDS.items():
            yield (
                name,
                module.draw(world, getattr(world, "rows", 40_000), 1)[0],
                *module.draw(world, 10_000, 1001),
            )


def judge(effects, truth):
    """The error, and the outcome lost by acting on the effects."""
    chosen = np.column_stack([np.zeros(len(effects)), effects]).argmax(axis=1)
    error = np.sqrt(np.mean((effects - (truth[:, 1:] - truth[:, :1])) ** 2))
    return [float(error), float(np.mean(truth.max(axis=1) - truth[np.arange(len(truth)), chosen]))]


def liftwood(train, test, **parameters):
    import liftwood as lw

    outcomes = lw.train(train, **ROLES, exclude=[], **parameters).predict(test)
    return outcomes[:, 1:] - outcomes[:, :1]


def peer_errors(name, train, test, truth, cache, runs):
    known = json.loads(cache.read_text()) if cache and cache.exists() else {}
    errors = known.setdefault(name, {})
    for peer, fit in PEERS.items():
        if runs and peer not in errors:
            effects = fit(train, test, 1) if len(train) <= 100_000 else None
            errors[peer] = None if effects is None else judge(effects, truth)
            if cache:
                cache.write_text(json.dumps(known))
    return errors


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", type=Path, metavar="FOLDER", help="holds worlds.py and peers.json")
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--peers-only", action="store_true", help="only fill the cache")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    recorded = json.loads((options.worlds / "peers.json").read_text())["worlds"] if options.worlds else {}

    print_header("World", "auto", "boost", "forest", *PEERS, "Best recorded", "auto / best", "Regret / best")
    for name, train, test, truth in all_worlds(options.worlds):
        peers = peer_errors(name, train, test, truth, options.cache, options.peers_only or not options.cache)
        if options.peers_only:
            continue
        ours = [judge(liftwood(train, test, method=method), truth) for method in ("auto", "boost", "forest")]
        others = [pair for peer, pair in recorded.get(name, {}).items() if peer != "average effect"]
        rivals = [*others, *filter(None, peers.values())]
        best = np.min(rivals, axis=0) if rivals else [0, 0]
        ratios = [
            f"{mine / theirs:.2f}" if theirs else "" for mine, theirs in zip(ours[0], best, strict=True)
        ]
        errors = [pair[0] if pair else "" for pair in [*ours, *(peers.get(peer) for peer in PEERS)]]
        print_row(name, *errors, min(others)[0] if others else "", *ratios)


if __name__ == "__main__":
    main()
