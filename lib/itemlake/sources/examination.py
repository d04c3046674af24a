"""What a table holds, as its first batch shows: metadata, one producer's results, battles, a matrix or responses."""

from dataclasses import replace

from itemlake.errors import BadInput
from itemlake.sources.files import File, unnamed_batches
from itemlake.sources.formats import saved_as_tables
from itemlake.sources.names import plain_name, stem_of
from itemlake.sources.options import ReadOptions
from itemlake.sources.reader import Format
from itemlake.sources.tabular import wide
from itemlake.sources.tabular.columns import names_a_column, our_names, renamed, require_columns, required_columns
from itemlake.sources.tabular.nested import is_lone_object
from itemlake.tables import tables

# The name of a file or a sheet, and the table of metadata that it stands for.
METADATA_NAMES = {"models": "models", "items": "items", "aliases": "model_aliases"}
NOT_A_TABLE = "is JSON, but not a known log or a table of results"


def examined(file: File, options: ReadOptions) -> File:
    """The file, with what its columns show it to hold: metadata, battles, a matrix, or else responses."""
    first = next(unnamed_batches(file, options), None)
    if first is None or not first.records.num_columns:
        raise BadInput(f"{file} is empty: it has no records.")
    headers = first.records.column_names

    title = file.sheet or stem_of(file.path)
    metadata_table = METADATA_NAMES.get(title.lower())
    if metadata_table and "score" not in our_names(tables()["responses"], options, headers):
        records = renamed(file.path, first.records, tables()[metadata_table], options)
        require_columns(file.path, records, required_columns(tables()[metadata_table], options))
        return replace(file, table=metadata_table)

    producer = _producer(file, headers, options)
    if producer and producer.table:
        return replace(file, format=producer.name, table=producer.table)
    if producer:
        return examined(replace(file, format=producer.name), options)

    if {"model_a", "model_b"} <= set(our_names(tables()["preferences"], options, headers)):
        file = replace(file, table="preferences")
    else:
        matrix = wide.matrix_layout(file.source(options), first.records)
        if matrix is not None:
            return replace(file, matrix=matrix, columns=tuple(matrix.beside))

    table = tables()[file.table]
    records = renamed(file.path, first.records, table, options)
    if file.format == "jsonl" and is_lone_object(first.records) and {"item", "score"}.isdisjoint(records.column_names):
        raise BadInput(f"{file} {NOT_A_TABLE}.")
    require_columns(file.path, records, required_columns(table, options))
    return replace(file, columns=tuple(records.column_names))


def _producer(file: File, headers: list[str], options: ReadOptions) -> Format | None:
    """The producer whose table this is, unless the user's flags say how to read it."""
    is_as_asked = options.format is not None and options.format.lower() == file.format
    if is_as_asked or options.models_in or names_a_column(options, headers):
        return None
    names = frozenset(map(plain_name, headers))
    others = (format for format in saved_as_tables() if format.name != file.format)
    return next((format for format in others if format.recognises_columns(names)), None)
