"""Each attribute's figures, from the snapshots, under its present name."""

from dataclasses import dataclass

from cocoattr.catalog.models import Campaign
from cocoattr.pipeline import snapshots
from cocoattr.pipeline.label_figures import AttributeFigures
from economic import estimates


@dataclass(frozen=True)
class Partner:
    attribute: int
    name: str
    objects: int
    # Of the objects that have the first attribute.
    share: float


@dataclass(frozen=True)
class Summary:
    yes: int
    no: int
    frequency: float | None
    agreement: float | None
    kappa: float | None
    read_differently: bool
    recall: estimates.Recall | None
    partners: list[Partner]


@dataclass(frozen=True)
class Cooccurrence:
    """`objects[i][j]` have both `names[i]` and `names[j]`. They are the commonest attributes."""

    names: list[str]
    objects: list[list[int]]


def of(campaign: Campaign) -> dict[int, Summary]:
    """By attribute id."""
    stored = snapshots.LABELS.read(campaign).attributes
    rows = campaign.attributes.values_list("column", "id", "name")
    named = {column: (pk, name) for column, pk, name in rows}
    report = estimates.report(campaign)
    recalls = report.attributes if report else {}
    found = {}
    for column, (pk, _) in named.items():
        it = stored.get(column) or AttributeFigures()
        found[pk] = Summary(
            *(it.yes, it.no, it.frequency, it.agreement, it.kappa, it.read_differently),
            recall=recalls.get(column),
            partners=[Partner(*named[other], both, both / it.yes) for other, both in it.partners],
        )
    return found


def cooccurrence(campaign: Campaign) -> Cooccurrence:
    stored = snapshots.LABELS.read(campaign)
    names = dict(campaign.attributes.values_list("column", "name"))
    return Cooccurrence([names[column] for column in stored.common], stored.together)
