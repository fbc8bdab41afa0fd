"""A campaign's settings as the planner takes them."""

import hashlib
from dataclasses import dataclass

from cocoattr.algorithms.planning import Settings
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import hits, sheets
from economic.models import Policy


def digest(*facts: object) -> str:
    return hashlib.blake2b(repr(facts).encode(), digest_size=16).hexdigest()


@dataclass(frozen=True)
class Rules:
    settings: Settings
    columns: int
    # Ids of those who can be counted on; None on a marketplace, where new people keep coming.
    team: tuple[int, ...] | None
    # For a fixed strategy: a question is over once the missing votes could not change its label.
    early_majority: bool
    shortfall: str

    @classmethod
    def of(cls, campaign: Campaign) -> "Rules":
        policy, team = Policy.of(campaign), None
        if campaign.marketplace == Campaign.Marketplace.TEAM:
            team = tuple(member.pk for member in hits.team(campaign))
        learned = campaign.strategy == Campaign.Strategy.LEARNED
        # A fixed strategy keeps its panel: a team too small for it is reported, not worked around.
        cap = campaign.votes_needed
        if learned:
            cap = min(policy.most_votes, len(team or ()) or policy.most_votes)
        settings = Settings(
            strategy=str(campaign.strategy),
            hybrid=campaign.hybrid,
            votes_needed=campaign.votes_needed,
            random_seed=campaign.random_seed,
            votes_cap=cap,
            retired=tuple(
                campaign.attributes.filter(retired=True).values_list("column", flat=True)
            ),
            target_recall=campaign.target_recall,
            target_precision=policy.target_precision,
            questions=campaign.questions,
            page_size=campaign.page_size,
            gold=policy.hidden_gold,
        )
        early = campaign.researcher_decides and not learned
        return cls(settings, sheets.width(campaign), team, early, str(policy.shortfall))

    @property
    def learned(self) -> bool:
        return self.settings.strategy == Campaign.Strategy.LEARNED

    @property
    def for_fitting(self) -> str:
        chosen = self.settings
        return digest(chosen.strategy, chosen.hybrid, chosen.votes_needed, self.columns)

    @property
    def for_scoring(self) -> str:
        chosen = self.settings
        return digest(chosen.votes_cap, chosen.retired, chosen.gold, self.early_majority)

    @property
    def for_pages(self) -> str:
        return digest(self.settings, self.team, self.early_majority, self.shortfall)
