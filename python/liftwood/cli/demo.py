"""`liftwood demo`."""

from typing import Annotated

import typer

from liftwood.cli.output import print_table
from liftwood.cli.train import print_summary, summary_of


def demo(
    rows: Annotated[int, typer.Option(min=1000, max=10**7, help="Customers in the experiment.")] = 100_000,
    seed: Annotated[int, typer.Option(min=0, max=10**6, help="Another seed is another experiment.")] = 0,
) -> None:
    """Simulate a campaign, learn from it, and score new customers. Needs no data."""
    import numpy as np

    from liftwood.simulation import ARMS, simulate_campaign
    from liftwood.training import train

    print(f"A simulated shop sent {rows:,} customers {', '.join(ARMS[:-1])} or {ARMS[-1]}, at random.")
    experiment = simulate_campaign(rows, seed).table
    roles = {"treatment": "offer", "control": ARMS[0], "outcome": "bought", "id": "customer"}
    model = train(experiment, exclude=[], progress=True, columns=None, **roles)
    print_summary(summary_of(model))

    new = simulate_campaign(rows, seed + 1)
    chosen = model.predict(new.table).argmax(axis=1)
    print(f"\nOn {rows:,} new customers, whose true chances of buying the simulation knows:\n")
    policies = {f"{arm} for everyone": new.truth[:, i] for i, arm in enumerate(ARMS)}
    policies["Liftwood's choice for each"] = new.truth[np.arange(rows), chosen]
    policies["the best possible choice"] = new.truth.max(axis=1)
    print_table(["Policy", "Buy"], [[name, f"{chances.mean():.2%}"] for name, chances in policies.items()])
