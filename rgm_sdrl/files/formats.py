"""Which format a file's extension stands for."""

from pathlib import Path

from rgm_sdrl.errors import InputError

SHEET_SUFFIXES = (".xlsx", ".xlsm")
PARQUET_SUFFIXES = (".parquet", ".pq")
COLUMNAR_SUFFIXES = (*PARQUET_SUFFIXES, ".feather", ".arrow")
ARRAY_SUFFIXES = (".npy", ".npz")
STATA_SUFFIXES = (".dta",)
JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
#: Tables whose libraries need the file itself, unpacked.
BINARY_SUFFIXES = (*SHEET_SUFFIXES, *COLUMNAR_SUFFIXES, *ARRAY_SUFFIXES, *STATA_SUFFIXES)
MESH_SUFFIXES = (".obj", ".off", ".ply", ".stl")
NETWORK_SUFFIXES = (".graphml", ".gml", ".gexf")
#: A file of any other extension that has no reader of its own is tried as text too.
TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".data")
SAVE_AS_A_TABLE = "save it as CSV or Parquet"

_NO_READER = {
    "an old Excel workbook": (".xls", ".xlsb"),
    "an OpenDocument spreadsheet": (".ods",),
    "a Numbers spreadsheet": (".numbers",),
    "a JSON document": (".json", ".geojson"),
    "an XML or HTML document": (".xml", ".html", ".htm"),
    "an SPSS file": (".sav", ".zsav", ".por"),
    "a SAS file": (".sas7bdat", ".xpt"),
    "an R file": (".rds", ".rda", ".rdata"),
    "a MATLAB file": (".mat",),
    "an HDF5 or NetCDF file": (".h5", ".hdf5", ".loom", ".nc"),
    "an ORC or Avro file": (".orc", ".avro"),
    "a database": (".db", ".sqlite", ".duckdb", ".dbf", ".mdb", ".accdb"),
    "a pickle": (".pkl", ".pickle", ".joblib", ".pt", ".pth"),
    "an AnnData file": (".h5ad",),
    "a mesh": MESH_SUFFIXES,
    "a network": NETWORK_SUFFIXES,
}
_ARCHIVES = (".bz2", ".xz", ".zst", ".7z", ".rar", ".tar", ".tgz")
_OTHER_MESHES = (".glb", ".gltf", ".fbx", ".dae", ".3mf", ".vtk", ".vtp", ".blend")


def _check_has_reader(path: Path, suffix: str) -> None:
    """Refuses, by its name, a format that is not read as a table."""
    if suffix in _ARCHIVES:
        raise InputError(f"{path} is an archive that is not read as it is; unpack it, and name the table")
    if suffix in _OTHER_MESHES:
        raise InputError(f"{path} is a kind of mesh that is not read; export it as OBJ, OFF, PLY or STL")
    for name, suffixes in _NO_READER.items():
        if suffix in suffixes:
            raise InputError(f"{path} is {name}, which is not read as a table; {SAVE_AS_A_TABLE}")


def is_delimited_text(path: Path, suffix: str) -> bool:
    """`suffix` is that of the file's content, once it is unpacked. A file that no reader takes is refused."""
    _check_has_reader(path, suffix)
    if suffix in BINARY_SUFFIXES and suffix != path.suffix.lower():
        raise InputError(f"{path} is not read as it is; unpack it")
    return suffix not in (*BINARY_SUFFIXES, *JSON_LINES_SUFFIXES)
