"""Reading a shared file's ids and names as the ones that they stand for."""

from dataclasses import replace

from topicflow.commands.edit.from_file.sheet import Sheet
from topicflow.outputs.sharing import SharedTables, alias, is_alias
from topicflow.outputs.tables import Tables
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest


def without_aliases(sheet: Sheet, folder: ProjectFolder, current: Manifest) -> Sheet:
    """Put back the ids and the topics' names that a workbook or a `topics.csv` of any kept version had masked."""
    manifests = [*folder.versions.readable(), current]
    ids = _ids_by_alias(sheet, folder, manifests)
    names = _names_by_shown_name(sheet, folder, manifests)
    documents = [
        replace(row, id=ids.get(row.id, row.id), name=names.get(row.name, row.name)) for row in sheet.documents
    ]
    unknown = {row.id for row in sheet.documents if is_alias(row.id) and row.id not in ids}
    # An erased document's row is no edit, and nothing is left to match its alias with.
    if len(unknown) <= len(current.forgotten):
        documents = [row for row in documents if row.id not in unknown]
    return Sheet(documents, [replace(row, name=names.get(row.name, row.name)) for row in sheet.topics])


def _ids_by_alias(sheet: Sheet, folder: ProjectFolder, manifests: list[Manifest]) -> dict[str, str]:
    wanted = {row.id for row in sheet.documents if is_alias(row.id)}
    ids: dict[str, str] = {}
    searched = set()
    for manifest in reversed(manifests):
        for shard in manifest.shards:
            if len(ids) < len(wanted) and (manifest.model, shard.rows) not in searched:
                searched.add((manifest.model, shard.rows))
                stored = folder.read_table(shard.rows, ["id"])["id"].to_pylist()
                ids |= {id_: id_ for id_ in stored if id_ in wanted}
                ids |= {shown: id_ for id_ in stored if (shown := alias(id_, manifest)) in wanted}
    return ids


def _names_by_shown_name(sheet: Sheet, folder: ProjectFolder, manifests: list[Manifest]) -> dict[str, str]:
    known = {topic.name for manifest in manifests for topic in manifest.topics}
    unknown = {row.name for row in sheet.documents} | {row.name for row in sheet.topics}
    unknown -= {"", *known}
    if not unknown:
        return {}
    # Most versions show the same names as the one before.
    distinct = {
        (manifest.tables["descriptions"], manifest.config["report"]["text"]): manifest for manifest in manifests
    }
    names = {}
    for manifest in distinct.values():
        shared = SharedTables(Tables(folder, manifest)).manifest
        for topic, shown in zip(manifest.topics, shared.topics, strict=True):
            if shown.name in unknown:
                names[shown.name] = topic.name
    return names
