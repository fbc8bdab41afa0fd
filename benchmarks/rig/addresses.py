"""Every address of the generated campaign, from the URL conf. It runs inside an installation."""

from django.contrib.auth.models import User

from cocoattr.catalog.models import Campaign
from cocoattr.jobs import running
from cocoattr.pipeline import snapshots, transfers
from cocoattr.recognition.models import Search
from tests.dashboard.world import World, browser_of, researcher


class Generated(World):
    def __init__(self):
        self.campaign = campaign = Campaign.objects.get()
        self.owner = User.objects.get(username="researcher")
        self.viewer = researcher("viewer", campaign, "viewer")
        self.words = list(campaign.attributes.all())
        self.category = campaign.categories.order_by("id").first()
        self.instance = campaign.instances.filter(sheet__seed=True).order_by("id").last()
        self.cy = campaign.workers.first()
        self.payment = campaign.payments.first()
        self.visit = self.payment.visit
        about = {"worker": self.cy, "assignment": self.cy.assignments.first()}
        self.report = campaign.reports.create(kind="comment", text="Thank you", **about)
        self.export = transfers.start_export(campaign, "csv")
        running.run(self.export.pk)
        self.search = Search.objects.create(campaign=campaign, user=self.owner)
        snapshots.refresh(campaign)


def prepare():
    """A researcher's cookie, and each address with the name of its route."""
    world = Generated()
    found = [
        (route.name + address.partition("?")[1] + address.partition("?")[2], address)
        for route, address in world.addresses("dashboard", "api", "admin", "")
    ]
    return browser_of(world.owner).cookies["sessionid"].value, found
