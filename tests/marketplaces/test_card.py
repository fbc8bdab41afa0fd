"""The dataset card's costs, against the marketplace's own books."""

from decimal import Decimal

from cocoattr.pipeline import exports


def test_the_card_gives_what_the_marketplace_charged_and_the_worker_got(launch, paid, tmp_path):
    market = launch(paid)
    market.tick()
    visitor = market.visitor("ada").arrive().work(seconds=90).finish()
    market.wind_up()
    exports.export(market.campaign, "csv", tmp_path / "labels.csv")
    card = exports.card_path(tmp_path / "labels.csv").read_text()

    earned = Decimal(sum(cents for _, cents in visitor.earned)) / 100
    assert market.wallet.spent / 100 > earned > 0
    assert f"Spent: {market.wallet.spent / 100:.2f} USD, fees included." in card
    assert f"Paid or owed to workers: {earned:.2f} USD." in card
    hourly = float(card.partition("Median hourly earnings: ")[2].partition(",")[0])
    assert 0.9 < hourly / (float(earned) * 3600 / visitor.sitting.seconds) <= 1.001
    assert "none of this money was real" in card
