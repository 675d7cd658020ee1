"""Workbooks and Parquet files as CSV, so that one reader finds the table in every format."""

from __future__ import annotations

import csv
import io
import sys
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import IO

from edgewatch.errors import EdgewatchError
from edgewatch.ingest.recordings.source import damaged

BATCH_CELLS = 2**18  # of a Parquet file that are converted at once


def workbook(name: str, file: IO[bytes]) -> Iterator[tuple[str, Iterator[bytes]]]:
    """The name and the lines of each visible sheet that has cells."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    file.seek(0)
    try:
        book = CalamineWorkbook.from_filelike(file)
        for about in book.sheets_metadata:
            if (about.typ, about.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible):
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
                if sheet.height:
                    place = f"{name}/{about.name}" if len(book.sheet_names) > 1 else name
                    yield place, _lines(sheet.iter_rows())
    except CalamineError as error:
        raise damaged(name, error) from None


def parquet(name: str, file: IO[bytes]) -> Iterator[bytes]:
    """Its lines, many at a time. Columns of lists, records and bytes are left out."""
    try:
        import pyarrow as arrow
        import pyarrow.csv
        import pyarrow.parquet
    except ImportError:
        raise EdgewatchError(
            f"{name}: reading Parquet needs the extra `parquet`; install edgewatch with it, or add it with:"
            f" {sys.executable} -m pip install pyarrow"
        ) from None
    try:
        table = pyarrow.parquet.ParquetFile(file, pre_buffer=False)
        unread = arrow.types.is_nested, arrow.types.is_binary, arrow.types.is_fixed_size_binary
        columns = [field.name for field in table.schema_arrow if not any(test(field.type) for test in unread)]
        batches = table.iter_batches(
            1 + BATCH_CELLS // (1 + len(columns)), columns=columns, use_threads=False
        )
        for k, batch in enumerate(batches):
            pyarrow.csv.write_csv(
                batch, text := io.BytesIO(), pyarrow.csv.WriteOptions(include_header=k == 0)
            )
            yield text.getvalue()
    except arrow.ArrowException as error:
        raise damaged(name, error) from None


def _lines(rows: Iterable[Iterable[object]]) -> Iterator[bytes]:
    for row in rows:
        csv.writer(line := io.StringIO()).writerow(map(_cell, row))
        yield line.getvalue().encode()


def _cell(value: object) -> object:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, timedelta):  # a time of day, such as 24:00
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return " ".join(value.splitlines()) if isinstance(value, str) else value
