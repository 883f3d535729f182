"""Read health records without being told their format."""

from collections.abc import Mapping

from hemaclone.ehr.extract import Extract
from hemaclone.ehr.readers import folders, meds, omop, plain
from hemaclone.ehr.readers.stored import Answers, Columns
from hemaclone.io import File


def read(
    source: File | plain.Tables,
    *,
    columns: Columns | None = None,
    units: Mapping[str, str] | None = None,
) -> Extract:
    """Read OMOP, MEDS or plain tables, whichever the source holds.

    Parameters
    ----------
    source
        A folder, a zip archive or an `io.Upload` of one; or plain tables by name. An archive may
        unpack to at most `io.MAX_FILE_BYTES`, and a folder may be of any size.
    columns, units
        As for `read_tables`.

    Raises
    ------
    InputError
        Naming the file, row, column and remedy.
    """
    if isinstance(source, Mapping):
        return plain.read_tables(source, columns=columns, units=units)
    with folders.open_folder(source) as (extract, folder):
        tables, _ = folders.find_tables(folder, plain.FILE_NAMES)
        omop_tables, _ = folders.find_tables(folder, omop.FILE_NAMES)
        if "labs" not in tables and omop_tables.keys() - {"person", "death"}:
            reader = omop.from_folder
        elif not tables and meds.shards(folder):
            reader = meds.from_folder
        else:
            reader = plain.from_folder
        return reader(extract, folder, Answers(columns, units))
