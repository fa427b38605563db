"""Excel and Parquet, which need the `formats` extra."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd

from bnlab import limits
from bnlab.errors import BnlabError, unknown, warn
from bnlab.loaders.files import check_size

TOP_ROWS = 200


@contextmanager
def _optional(kind: str) -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise BnlabError(
            f"Reading {kind} needs the 'formats' extra: in bnlab's folder, run "
            'pip install ".[formats]" (or pip install openpyxl pyarrow).'
        ) from None
    except BnlabError:
        raise
    except Exception as error:  # these readers document no exception types
        raise BnlabError(f"Not a readable {kind} file: {error}") from None


def read_excel(content: bytes, sheet: str | None) -> tuple[pd.DataFrame, list[list[str]]]:
    """The grid, and its first rows that are not blank, as text."""
    with _optional("Excel"):
        import openpyxl

        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
        check_size(sum(member.file_size for member in members), limits.DATA_BYTES)
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        names = [page.title for page in book.worksheets]
        if sheet is not None and sheet not in names:
            raise unknown("sheet", sheet, names)
        grids = {}
        for name in names if sheet is None else [sheet]:
            book[name].reset_dimensions()  # some writers state them wrongly
            rows, width = [], 0
            for row in book[name].iter_rows(values_only=True):
                if any(cell is not None for cell in row):
                    rows.append(["" if cell is None else _cell_text(cell) for cell in row])
                    limits.check_shape(len(rows), width := max(width, len(row)))
            grids[name] = pd.DataFrame(rows, dtype=object).fillna("")
    name = max(grids, key=lambda each: grids[each].size)
    if len(grids) > 1:
        warn(f"Read the largest sheet, {name!r}. Name another with --sheet.")
    top = [row for row in grids[name][:TOP_ROWS].to_numpy().tolist() if any(map(str.strip, row))]
    return grids[name].astype("category"), top


def _cell_text(cell: object) -> str:
    return str(cell).upper() if isinstance(cell, bool) else str(cell)


def read_parquet(content: bytes) -> pd.DataFrame:
    with _optional("Parquet"):
        import pyarrow.parquet

        meta = pyarrow.parquet.read_metadata(io.BytesIO(content))
        limits.check_shape(meta.num_rows, meta.num_columns)
        size = sum(meta.row_group(i).total_byte_size for i in range(meta.num_row_groups))
        check_size(size, limits.DATA_BYTES)
        frame = pd.read_parquet(io.BytesIO(content))
    return frame.reset_index(drop=frame.index.names == [None])
