"""Taking labels made elsewhere as a campaign's seed."""

from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from django.db import transaction

from cocoattr.algorithms.votes import ANONYMOUS, UNASKED, Array, Votes
from cocoattr.base.bulk import chunks
from cocoattr.base.errors import UserError
from cocoattr.base.label_tables import LabelTable, read_label_table
from cocoattr.base.progress import Progress, silent
from cocoattr.base.tables import fold, quoted
from cocoattr.catalog import imports, vocabulary
from cocoattr.catalog.categories import ensure_categories
from cocoattr.catalog.models import BOX_FIELDS, Campaign, Object
from cocoattr.catalog.vocabulary import Entry
from cocoattr.crowd import sheets
from cocoattr.jobs import queue

NO_CATEGORY = "unknown"


def import_labels(
    campaign: Campaign,
    path: str | Path,
    *,
    name: str = "",
    stand_alone: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Import a label table, all or nothing. `name` stands in for an upload's path."""
    progress(0, "Reading the table")
    name = name or str(path)
    table = read_label_table(path, name=name)
    if stand_alone:
        table.sources = table.sources or [imports.source_name(Path(name).name)] * len(table)
    return import_table(campaign, table, name, by_source=stand_alone, progress=progress)


@transaction.atomic
def import_table(
    campaign: Campaign,
    table: LabelTable,
    name: str,
    *,
    types: list[str] | None = None,
    by_source: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Store a table's labels in place of those imported earlier for the same questions.

    With `by_source`, a row joins only an object of the very source that it names. A row with no
    category joins an object of any; if it finds none in a campaign with photos, it is left out.
    """
    imports.hold(campaign)
    try:
        entries = map(Entry, table.attributes, types or [""] * len(table.attributes))
        columns = np.array([a.column for a in vocabulary.add_attributes(campaign, entries)])
    except UserError as error:
        raise UserError(f"{name}, attribute names: {error}") from None
    object_ids = _join(campaign, table, name, by_source)
    joined = int(np.count_nonzero(object_ids))
    _add_the_rest(campaign, table, name, object_ids)
    rows = np.flatnonzero(object_ids)
    rows = rows[np.argsort(object_ids[rows])]
    # Columns that nobody was ever asked say nothing about how thoroughly a row was labelled.
    used = sum(not np.isnan(table.shares[:, at]).all() for at in range(len(columns)))
    seed = 0
    for done, chunk in enumerate(chunks(rows, 1000)):
        progress(0.2 + 0.8 * done * 1000 / len(rows), "Storing labels")
        shares = table.shares[chunk]
        thorough = 2 * (~np.isnan(shares)).sum(axis=1) >= max(used, 1)
        with sheets.editing(campaign, object_ids[chunk]) as batch:
            _fill(batch, columns, shares, as_votes=table.kind == "thirds")
            batch.seed |= thorough
        seed += int(thorough.sum())
    campaign.log(f"Imported labels for {len(rows):,} objects.")
    queue.wake(campaign)
    return {
        "objects": len(rows),
        "attributes": len(columns),
        "joined": joined,
        "without_photo": len(rows) - joined,
        "left_out": len(table) - len(rows),
        "seed": seed,
        "kind": table.kind,
        "ignored_columns": table.ignored_columns,
    }


def _fill(batch: sheets.Batch, columns: Array, shares: Array, as_votes: bool) -> None:
    grid = np.full(batch.labels.shape, np.nan, np.float32)
    grid[:, columns] = shares
    given = ~np.isnan(grid)
    votes = batch.votes
    batch.remove((votes.worker == ANONYMOUS) & given[votes.object, votes.attribute])
    batch.verdicts[given] = UNASKED
    batch.probabilities[given] = sheets.NOTHING
    if as_votes:
        yes = np.rint(np.nan_to_num(grid) * 3).astype(np.int8)
        batch.votes = Votes.concatenate([batch.votes, Votes.from_counts(yes, given * (3 - yes))])
        batch.imported[given] = sheets.NOTHING
    else:
        batch.imported[given] = sheets.to_bytes(grid[given])


class _Known(NamedTuple):
    id: int
    source: int
    category: int


def _error(table: LabelTable, name: str, row: int, cause: str) -> UserError:
    place = f", line {table.lines[row]}" if table.lines else ""
    return UserError(f"{name}{place}: id {quoted(table.ids[row])} {cause}")


def _join(campaign: Campaign, table: LabelTable, name: str, by_source: bool) -> Array:
    """Each row's object id, or 0 where the campaign has none for it."""
    known = defaultdict(list)
    rows = campaign.instances.values_list("annotation_id", "id", "source_id", "category_id")
    for annotation_id, *rest in rows.iterator(5000):
        known[annotation_id].append(_Known(*rest))
    categories = dict(campaign.categories.values_list("id", "name"))
    folded = {text: fold(text) for text in {*categories.values(), *table.categories}}
    sources = list(campaign.sources.all())
    # A source goes by its name, that name without the extension, or its split.
    meant = {
        text: {s.pk for s in sources if fold(s.name) == fold(text)}
        or {s.pk for s in sources if fold(text) in (fold(Path(s.name).stem), fold(s.split))}
        for text in set(table.sources or ()) - {""}
    }
    named = set().union(*meant.values())
    joined: dict[int, int] = {}
    for row, annotation_id in enumerate(table.ids):
        found, category = known.get(annotation_id, []), folded[table.categories[row]]
        if table.sources and (source := table.sources[row]):
            if meant[source] or by_source:
                found = [each for each in found if each.source in meant[source]]
            else:
                found = [each for each in found if each.source not in named]
        if len(found) > 1:
            both = " or ".join(s.name for s in sources if s.pk in {f.source for f in found})
            cause = f"is in several imported files. Add a source column that says {both}."
            raise _error(table, name, row, cause)
        if found and category not in ("", folded[theirs := categories[found[0].category]]):
            raise _error(
                table,
                name,
                row,
                f"is a {quoted(table.categories[row])} here but a {quoted(theirs)} in the campaign."
                " If the table is about other objects, import it to stand alone (--stand-alone).",
            )
        if found and joined.setdefault(found[0].id, row) != row:
            raise _error(table, name, row, "is given twice for one object. Check its source.")
    object_ids = np.zeros(len(table), np.int64)
    object_ids[list(joined.values())] = list(joined)
    return object_ids


def _add_the_rest(campaign: Campaign, table: LabelTable, name: str, object_ids: Array) -> None:
    """Give each row that joined nothing an object without a photo, and fill in its id."""
    has_photos = campaign.images.exists()
    rows = [r for r in np.flatnonzero(object_ids == 0) if table.categories[r] or not has_photos]
    if len(rows) == 0 and not object_ids.any():
        raise UserError(f"{name}: none of its annotation ids is in the campaign.")
    for row in map(int, rows):
        if len(table.ids[row]) > 100:
            raise _error(table, name, row, "is over 100 characters long.")
    pairs = dict.fromkeys(zip(table.categories, table.supercategories, strict=True))
    wanted = [(category, group, "{}") for category, group in pairs if category]
    if rows and not all(table.categories):
        wanted.append((NO_CATEGORY, "", "{}"))
    known = ensure_categories(campaign, wanted)
    category_of = {text: known.get(fold(text or NO_CATEGORY)) for text, _ in pairs}
    own = imports.source_name(Path(name).name)
    names = [(table.sources and table.sources[row]) or own for row in rows]
    if len(set(names)) > 1000:
        raise UserError(f"{name} names more than 1,000 sources, the limit.")
    sources = {
        text: campaign.sources.filter(name=text).first() or imports.new_source(campaign, text)
        for text in dict.fromkeys(names)
    }
    object_ids[rows] = imports.insert_for_ids(
        Object,
        campaign,
        ["campaign_id", "source_id", "category_id", "annotation_id", *BOX_FIELDS],
        (
            (campaign.pk, sources[text].pk, category.pk, table.ids[row], 0, 0, 0, 0)
            for row, text in zip(rows, names, strict=True)
            if (category := category_of[table.categories[row]])
        ),
    )
