"""How a call to a marketplace can fail. What matters is whether it may have taken effect."""


class MarketplaceError(Exception):
    pass


class Refused(MarketplaceError):
    """Nothing happened, and asking again at once will not help."""


class Missing(Refused):
    """The marketplace does not know the thing asked about."""


class Busy(MarketplaceError):
    """Nothing happened: the call was throttled or never left. Try again shortly."""


class Unanswered(MarketplaceError):
    """The call may or may not have taken effect."""
