"""Reading summary statistics, beside pandas parsing the same columns and nothing more."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import rstyle as rs
from benchmarks.harness import Case, PythonPeer

BLOCK_ROWS = 100_000
NEEDED = ["#CHROM", "POS", "ID", "A1", "OMITTED", "A1_FREQ", "TEST", "OBS_CT", "BETA", "SE", "P"]


@dataclass
class File:
    folder: tempfile.TemporaryDirectory

    @property
    def path(self):
        return Path(self.folder.name, "trait.glm.linear")


def plink2_rows(rng):
    ref, alt = (np.array([*"ACGT", "TA"])[rng.integers(0, 5, BLOCK_ROWS)] for _ in range(2))
    beta, se = rng.normal(0, 0.02, BLOCK_ROWS), rng.uniform(0.01, 0.03, BLOCK_ROWS)
    variant = {"#CHROM": "<chrom>", "POS": np.sort(rng.integers(1, 2e8, BLOCK_ROWS))}
    variant |= {"ID": [f"rs<block>{j:05}" for j in range(BLOCK_ROWS)], "REF": ref, "ALT": alt}
    test = {"A1": alt, "OMITTED": ref, "A1_FREQ": rng.random(BLOCK_ROWS), "TEST": "ADD"}
    test |= {"OBS_CT": 50_000, "BETA": beta, "SE": se, "T_STAT": beta / se}
    return pd.DataFrame(variant | test | {"P": rng.random(BLOCK_ROWS), "ERRCODE": "."})


def plink2_file(n_rows, last_p):
    def make(rng):
        file, rows, count = (
            File(tempfile.TemporaryDirectory()),
            plink2_rows(rng),
            n_rows // BLOCK_ROWS,
        )
        header, block = rows.to_csv(sep="\t", index=False, float_format="%.6g").split("\n", 1)
        with file.path.open("w") as out:
            print(header, file=out)
            for i in range(count):
                out.write(
                    block.replace("<block>", str(i)).replace("<chrom>", str(1 + 22 * i // count))
                )
            print(
                f"22 9 rs A G G A 0.3 ADD 50000 0.9 0.02 45 {last_p} .".replace(" ", "\t"), file=out
            )
        return file

    return make


def case(name, n_rows, last_p):
    def parse(file):
        return pd.read_csv(file.path, sep="\t", usecols=NEEDED).BETA

    return Case(
        name,
        plink2_file(n_rows, last_p),
        lambda file: rs.read_sumstats(file.path),
        lambda frame: frame.beta,
        1e-12,
        [PythonPeer("pandas.read_csv", "pandas", parse, 0.67)],
    )


CASES = [
    case("read_sumstats, 10,000,000 rows", 10_000_000, "1e-200"),
    case("read_sumstats, 10,000,000 rows, the last p under 1e-300", 10_000_000, "1e-442"),
]
