"""The researcher's own people. They arrive by personal link, and are paid through payroll."""

from cocoattr.marketplaces.adapters.base import Account, Adapter


class Team(Adapter):
    name = "your team"

    @property
    def fee_rate(self) -> float:
        return 0

    def most_fee(self, cents: int) -> int:
        return 0

    def account(self) -> Account:
        return Account(self.recruitment.campaign.currency, balance=None)
