"""The plain arithmetic of a forecast: answers, pages, hours and money."""

from dataclasses import dataclass
from decimal import Decimal

from cocoattr.catalog.models import Campaign
from cocoattr.crowd import kinds, pace
from cocoattr.marketplaces import pay
from economic.models import KIND
from exhaustive.kind import Grid


@dataclass(frozen=True)
class Work:
    answers: float = 0
    seconds: float = 0
    cost: float = 0

    def __add__(self, other: "Work") -> "Work":
        return Work(
            self.answers + other.answers, self.seconds + other.seconds, self.cost + other.cost
        )

    def __mul__(self, times: float) -> "Work":
        return Work(self.answers * times, self.seconds * times, self.cost * times)

    @property
    def hours(self) -> float:
        return round(self.seconds / 3600, 2)

    @property
    def amount(self) -> Decimal:
        return Decimal(f"{self.cost:.2f}")


@dataclass(frozen=True)
class Prices:
    """What one answer takes on each kind of page, fees included."""

    grid: Work
    slot: Work
    votes: int = 3
    currency: str = "USD"

    @classmethod
    def of(cls, campaign: Campaign) -> "Prices":
        """At the campaign's wage and pace: as measured, or until then as is typical."""
        attributes = max(campaign.attributes.filter(retired=False).count(), 1)
        words = campaign.grid_attributes
        if pace.measured(campaign, Grid.name):
            words = attributes / -(-attributes // words)  # The grids that were timed.
        per_second = pay.cost_per_second(campaign)
        grid = pace.seconds(campaign, Grid.name) / (campaign.grid_objects * words)
        slot = pace.seconds(campaign, KIND) / campaign.page_size
        each = (Work(1, seconds, seconds * per_second) for seconds in (grid, slot))
        return cls(next(each), next(each), campaign.votes_needed, campaign.currency)

    @classmethod
    def papers(cls, votes: int = 3) -> "Prices":
        """Patterson and Hays paid $0.12 for 196 answers in a grid and $0.084 for 50 images."""
        grid, slot = (kinds.registry[name].typical_seconds for name in (Grid.name, KIND))
        return cls(Work(1, grid / 200, 0.12 / 196), Work(1, slot / 50, 0.084 / 50), votes)

    @classmethod
    def at_wage(cls, hourly: float, votes: int = 3) -> "Prices":
        """Pay alone, at the typical pace."""
        paper = cls.papers()
        each = (Work(1, w.seconds, w.seconds * hourly / 3600) for w in (paper.grid, paper.slot))
        return cls(next(each), next(each), votes)

    def grids(self, objects: float, attributes: float) -> Work:
        return self.grid * (objects * attributes * self.votes)

    def questions(self, objects: float, questions: float) -> Work:
        return self.slot * (objects * questions * self.votes)


def papers_costs() -> dict[str, int]:
    """The six sums in the paper, in whole dollars."""
    prices = Prices.papers()
    sums = {
        "180,000 objects x 200 attributes, 50 images a page, one vote": (
            Prices.papers(votes=1).questions(180_000, 200)
        ),
        "The seed: 20,112 objects x 196 attributes in grids": prices.grids(20_112, 196),
        "285,000 objects in grids": prices.grids(285_000, 196),
        "265,000 objects with the ELA's 20 questions": prices.questions(265_000, 20),
        "24,492 objects with the ELA's 20 questions": prices.questions(24_492, 20),
        "24,492 objects in grids": prices.grids(24_492, 196),
    }
    return {what: round(work.cost) for what, work in sums.items()}
