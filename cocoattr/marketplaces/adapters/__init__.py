"""One adapter per marketplace, all behind `base.Adapter`."""

from cocoattr.marketplaces.adapters.base import Adapter, PaidAdapter
from cocoattr.marketplaces.adapters.mturk import MTurk
from cocoattr.marketplaces.adapters.prolific import Prolific
from cocoattr.marketplaces.adapters.team import Team
from cocoattr.marketplaces.models import Recruitment

PAID: dict[str, type[PaidAdapter]] = {"mturk": MTurk, "prolific": Prolific}


def of(recruitment: Recruitment) -> Adapter:
    return PAID.get(recruitment.endpoint.marketplace, Team)(recruitment)


def paid(recruitment: Recruitment) -> PaidAdapter:
    return PAID[recruitment.endpoint.marketplace](recruitment)
