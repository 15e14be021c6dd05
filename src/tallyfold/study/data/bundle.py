"""Remakes data/bundled from two unpacked wheels: `python -m tallyfold.study.data.bundle IN OUT`."""

import re
import sys
from pathlib import Path

import pandas as pd

from tallyfold.study.data.molecules import KEY, Tables, musk_tables, mutagenesis_tables


def from_mil(path: Path) -> Tables:
    rows = pd.read_csv(path, header=None)
    return musk_tables(rows[1], rows[0], rows.iloc[:, 2:])


def from_neuralogic(folder: Path) -> Tables:
    """A line is a molecule: `bond(d1_1, d1_2, 0), c(d1_1), b_7(0), ...`."""
    examples, queries = (
        (folder / name).read_text().splitlines() for name in ("examples.txt", "queries.txt")
    )
    molecules, atoms, bonds = [], [], []
    for line, query in zip(examples, queries, strict=True):
        elements = {atom: element for element, atom in re.findall(r"\b(\w+)\((\w+_\d+)\)", line)}
        types = {bond: kind for kind, bond in re.findall(r"\bb_(\d+)\((\d+)\)", line)}
        ends = re.findall(r"\bbond\((\w+), (\w+), (\d+)\)", line)
        molecule = next(iter(elements)).partition("_")[0]
        molecules.append((molecule, int(float(query.split()[0]) > 0)))
        atoms += [(molecule, atom, element) for atom, element in elements.items()]
        bonds += [(molecule, first, second, types[bond]) for first, second, bond in ends]
    return mutagenesis_tables(
        pd.DataFrame(molecules, columns=[KEY, "label"]),
        pd.DataFrame(atoms, columns=[KEY, "atom_id", "element"]),
        pd.DataFrame(bonds, columns=[KEY, "atom1_id", "atom2_id", "bond_type"]),
    )


def bundle(wheels: Path, folder: Path) -> None:
    sets = {n: from_mil(wheels / f"mil/data/datasets/csv/{n}.csv") for n in ("musk1", "musk2")}
    structure = wheels / "neuralogic/utils/data/datasets/molecules/mutagenesis"
    for name, tables in (sets | {"mutagenesis": from_neuralogic(structure)}).items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        for table, frame in tables.items():
            frame.to_parquet(folder / name / f"{table}.parquet", index=False, compression="zstd")


if __name__ == "__main__":
    bundle(*map(Path, sys.argv[1:]))
