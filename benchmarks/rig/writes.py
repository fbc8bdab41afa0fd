"""Every request that changes something, as `scene.Scene` sends it.

`{name}` in a text stands for one of the scene's ids, and `{n}` for a new number each time.
"""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Write:
    method: str
    route: str
    fields: dict = field(default_factory=dict)
    query: str = ""
    # Any other status is a failure. A dashboard form that is refused comes back with a 200.
    statuses: tuple = (302,)
    about: str = ""
    # The method of `Scene` that leaves this request something to do.
    given: str = ""
    # False for the few that store nothing. The others fail unless they do.
    stores: bool = True

    @property
    def name(self):
        return f"{self.method} {self.route}" + f", {self.about}" * bool(self.about)


def api(route, method="POST", /, **fields):
    return Write(method, f"api:{route}", fields, statuses=(200, 201, 202, 204))


def form(route, query="", /, status=302, **fields):
    return Write("POST", route if ":" in route else f"dashboard:{route}", fields, query, (status,))


def get(route, query="", status=200):
    return Write("GET", route, {}, query, (status,))


def act(about, *writes, **how):
    """One action, through each door that it has."""
    return [replace(write, about=about, **how) for write in writes]


def control(name, route, **how):
    return act(name, api(f"campaign-{route}"), form("control", do=name), **how)


def setting(name, value):
    by_api = api("campaign-detail", "PATCH", **{name: value})
    return act(name, by_api, form("settings", **{name: value}), given="settings_form")


def change(action, *ids, given="", **fields):
    query = "&".join([f"action={action}&price=1", *(f"ids={pk}" for pk in ids)])
    query += "".join(f"&{name}={value}" for name, value in fields.items())
    wanted = {"action": action, "ids": list(ids), **fields}
    return [
        *act(action, api("change-quote", **wanted), given=given, stores=False),
        *act(action, api("change-list", **wanted), form("change", query), given=given),
    ]


def words(verb, route, given="candidates", **fields):
    fields |= {"ids": "{candidates}"}
    doors = api(f"word-{route}", **fields), form("words", do=verb, **fields)
    return act(verb, *doors, given=given)


def worker(verb, by_api, given=""):
    return act(verb, by_api, form("worker", do=verb), given=given)


def upload(kind, **fields):
    by_api = api("import-list", kind=kind, file="{table}", **fields)
    return act(kind, by_api, form("imports", do=kind, file="{table}", **fields))


def decision(choice, given):
    by_api = api("payment-decide", choice=choice, reason="No work")
    return act(choice, by_api, form("decide", do=choice, reason="No work"), given=given)


WORD, OTHER_WORD = "{attribute_id}", "{other_attribute_id}"
CATEGORY, OTHER_CATEGORY = "{category_id}", "{other_category_id}"
OBJECT, ARRIVAL = "{object_id}", "workerId={worker}&assignmentId=V{n}&hitId={hit}"
NEW_CAMPAIGN = {"name": "new", "marketplace": "team"}
COLLEAGUE = {"name": "colleague{n}", "role": "viewer", "new_account": True}
PASSWORD = {"new_password1": "a long phrase {n}", "new_password2": "a long phrase {n}"}
SET_PASSWORD = {
    "password1": "a long phrase",
    "password2": "a long phrase",
    "usable_password": "true",
}
PAIRS, ANSWER = {"attribute": WORD, "pairs": 200}, {"first": OBJECT, "sign": 1}

# fmt: off
ACTS = [
    # A worker's way in and out.
    act("first time", get("marketplaces:arrive", ARRIVAL), given="stranger", stores=False),
    act("consent", form("marketplaces:arrive", ARRIVAL), given="stranger"),
    act("known worker", get("marketplaces:arrive", ARRIVAL, 302), given="regular"),
    act("", get("marketplaces:hand_back"), given="finished_visit", stores=False),
    act("", get("marketplaces:team", status=302), given="team_link"),
    act("", get("marketplaces:probe"), given="probe", stores=False),
    # Accounts.
    act("", form("sign_in"), given="sign_in_link"),
    act("", form("admin:login", username="viewer", password="correct horse"), given="signed_out"),
    act("", form("admin:logout", status=200)),
    act("", form("account", **PASSWORD)),
    act("", form("admin:password_change", old_password="correct horse", **PASSWORD),
        given="as_viewer"),
    act("new", form("token")),
    act("delete", form("token", do="delete")),
    act("", form("admin:auth_user_add", username="colleague{n}", **SET_PASSWORD)),
    act("", form("admin:auth_user_change", username="colleague{n}"),
        form("admin:auth_user_password_change", **SET_PASSWORD),
        form("admin:auth_user_delete", post="yes"),
        form("admin:auth_user_changelist", action="delete_selected", post="yes",
             _selected_action="{id}"), given="colleague"),
    act("", api("member-list", **COLLEAGUE), form("members", **COLLEAGUE)),
    act("role", api("member-detail", "PATCH", role="owner"), form("member", do="owner")),
    act("remove", api("member-detail", "DELETE"), form("member", do="remove")),
    act("link", form("member", do="link")),
    # The campaign as a whole.
    act("", api("campaigns-list", **NEW_CAMPAIGN), form("home", **NEW_CAMPAIGN)),
    act("", api("campaign-launch"), form("launch", budget="1000000.00", currency="USD"),
        given="not_launched"),
    control("pause", "pause"),
    control("resume", "resume", given="paused"),
    control("stop_recruiting", "stop-recruiting", given="recruiting"),
    control("resume_recruiting", "resume-recruiting"),
    control("finish_discovery", "finish-discovery", given="in_discovery"),
    setting("instructions", "Look closely."),
    setting("budget", "2000000"),
    setting("quiz_attempts", 3),
    setting("votes_needed", 5),
    setting("page_size", 40),
    act("shortfall", api("campaign-policy", "PATCH", shortfall="fewer"),
        form("aim", shortfall="fewer")),
    act("target_recall", form("aim", target_recall=0.9)),
    act("", api("campaign-recruitment", "PATCH", open_places=30)),
    act("", api("forecast-strategies"), form("simulate")),
    # Imports and exports. The file is the same at both sizes, and a job reads it.
    upload("coco", categories="all", min_size=32),
    upload("labels"),
    act("photos", api("import-photos", images="."), form("imports", do="photos", images=".")),
    act("", api("import-starter"), form("starter")),
    act("", api("export-list", format="csv"), form("exports", do="csv")),
    # Words, attributes and categories.
    words("accept", "accept"),
    words("merge", "merge"),
    words("type", "set-type", type="colour"),
    words("reject", "reject"),
    words("reopen", "reopen", "rejected_candidates"),
    act("", api("attribute-detail", "PATCH", definition="Wet"),
        form("attribute", name="word 0", definition="Wet")),
    act("", api("attribute-examples", "PUT", objects=[OBJECT]),
        form("example", do="add", object=OBJECT)),
    act("", api("category-detail", "PATCH", supercategory="other"),
        form("categories", **{"category{category_id}": "other"})),
    change("add_attribute", name="new"),
    change("redefine_attribute", WORD, definition="Wet"),
    change("merge_attributes", WORD, OTHER_WORD, name="both", ask_again=True),
    change("retire_attribute", WORD),
    change("restore_attribute", WORD, given="retired"),
    change("redefine_category", CATEGORY, name="kitten"),
    change("merge_categories", CATEGORY, OTHER_CATEGORY),
    change("retire_category", CATEGORY),
    change("restore_category", CATEGORY, given="retired"),
    # Gold.
    act("", api("gold-list", pool="hidden", objects="{objects}", attributes="{attributes}",
                answers="{answers}"),
        form("make_gold", status=200, grid="{signed}", yes=[0, 1, 2]), given="proposed_grid"),
    act("", api("gold-detail", "DELETE"), form("forget_gold"), given="stored_grid"),
    act("", api("object-corrections", attribute=WORD, answer=True), form("correct", do="yes")),
    # Workers.
    act("", api("worker-list", name="colleague{n}"), form("workers", name="colleague{n}"),
        given="team"),
    act("decide", api("worker-decide-myself"), form("make_do", do="decide"), given="team"),
    act("fewer_votes", form("make_do", do="fewer_votes", votes_needed=2), given="team"),
    worker("trust", api("worker-trust")),
    worker("discard", api("worker-discard")),
    worker("restore", api("worker-restore"), "discarded"),
    worker("renew", api("worker-link")),
    worker("revoke", api("worker-link", "DELETE")),
    act("dismiss", api("report-dismiss"), form("report", do="dismiss"), given="reported"),
    act("withdraw", api("report-withdraw"), form("report", do="withdraw"), given="reported"),
    # Money.
    decision("pay", "payment_to_review"),
    decision("refuse", "payment_to_review"),
    decision("was_paid", "payment_in_doubt"),
    decision("send_again", "payment_in_doubt"),
    act("compensate", api("money-compensate", visit="{visit_id}"), form("visit", do="compensate"),
        given="lost_visit"),
    act("dismiss", api("money-dismiss", visit="{visit_id}"), form("visit", do="dismiss"),
        given="lost_visit"),
    act("", api("money-top-up"), form("top_up"), given="underpaid"),
    # These pages renew their figures if they are the first to be opened after a decision.
    act("after a decision", get("dashboard:overview"), get("dashboard:launch"),
        get("dashboard:imports"), get("api:campaign-overview"), get("api:forecast-outlook"),
        get("api:forecast-strategies"), given="decided"),
    # Classifiers and search.
    act("train", api("classifiers-list", features="simple"),
        form("classifiers", do="train", feature_kind="simple", method="head")),
    act("compare", api("comparison-list", **PAIRS), form("classifiers", do="compare", **PAIRS)),
    act("withdraw", api("comparison-withdraw"), form("classifiers", do="withdraw"),
        given="comparisons"),
    act("", api("description-list", photo="{photo}"), form("describe", status=200, photo="{photo}"),
        given="photo_classifiers", stores=False),
    act("start", api("search-list", having=[WORD]), form("search", do="start", having=WORD),
        given="searching"),
    act("narrow", api("search-narrow", attribute=WORD, sign=1, than=OBJECT),
        form("search", "search={search_id}", do="narrow", on=WORD, more=OBJECT), given="searching"),
    act("retract", api("search-retract", wish="{wish}"),
        form("search", "search={search_id}", do="narrow", on=WORD, retract="{wish}"),
        given="searching"),
    act("", api("meaning-teach", **ANSWER), form("meaning", **ANSWER), given="searching"),
    act("forget", api("meaning-forget"), form("search", do="forget"), given="searching"),
    # Last, as the dead rows of so many imports would slow the others.
    act("", api("campaign-detail", "DELETE"), form("delete"), given="imported_draft"),
]
# fmt: on
WRITES = {write.name: write for writes in ACTS for write in writes}

# The API's routes declare their methods. Any other is taken to change something unless it is here.
ONLY_READ = {
    "": "healthz",
    "api": "root docs schema",
    "admin": "index search autocomplete jsi18n app_list view_on_site password_change_done "
    "auth_user_history",
    "crowd": "picture result",
    "dashboard": "overview log download card gold labels object crop attributes cooccurrence "
    "reports money unsettled ledger_file payroll_file classifiers_chart",
}
TIMED_WITH_PAGES = {"crowd:work", "crowd:ahead", "crowd:draft", "crowd:submit"}
