"""How often jam's credible sets are right, and how noisy its sampler is, beside its peers in R.

    python -m benchmarks.jam_accuracy coverage
    python -m benchmarks.jam_accuracy error

Coverage uses the real genotypes that come with susieR (Wang and others, 2020), or without that
package simulated ones.
"""

import argparse
import shutil
import subprocess
import tempfile
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import rstyle as rs
from benchmarks.harness import MISSING_PACKAGE, PeerMissing
from benchmarks.jam import STUDY, dosages, marginal_effects

WINDOW, PEOPLE, PANEL = 200, 50_000, 500
COMMON = 0.05 * 0.95  # Half the variance of a dosage at a minor allele frequency of 5%.
SETTINGS = {
    "in-sample": [{}, {"tau": 300, "min_abs_corr": 0.25}],
    "panel": [{}, {"n_ref": PANEL // 2}, {"coverage": 0.97, "min_abs_corr": 0.25}],
}
GENOTYPES = """
data(N2finemapping); data(N3finemapping)
answer <- c(nrow(N2finemapping$X), ncol(N2finemapping$X), N2finemapping$X, N3finemapping$X)
"""
SUSIE = f"""
problems <- array(given, c({WINDOW}, {WINDOW} + 1, length(given) / {WINDOW} / ({WINDOW} + 1)))
answer <- apply(problems, 3, function(m) {{
  sets <- suppressMessages(suppressWarnings(susie_rss(m[, 1], m[, -1], n = {PEOPLE})))$sets$cs
  marks <- matrix(0, {WINDOW}, 10)
  for (s in seq_along(sets)) marks[sets[[s]], s] <- 1
  marks
}})
"""
R2BGLIMS = f"""
m <- matrix(given[-1], ncol = 40, dimnames = list(NULL, paste0("x", 1:40)))
prior <- list(a = 1, b = 40, Variables = colnames(m))
answer <- sapply(seq_len(given[1]), function(seed) JAM(
  m[1, ], n = {STUDY}, X.ref = m[-1, ], model.space.priors = prior, seed = seed
)@posterior.summary.table[colnames(m), "PostProb"])
"""


def in_r(package, code, given=()):
    """Run code that makes the numbers `answer` from the numbers `given`."""
    if shutil.which("Rscript") is None:
        raise PeerMissing
    script = f"""
    if (!suppressMessages(require({package}))) quit(status = {MISSING_PACKAGE})
    given <- readBin("given", "double", file.size("given") / 8)
    {code}
    writeBin(as.numeric(answer), "answer")
    """
    with tempfile.TemporaryDirectory() as name:
        np.asarray(given, dtype=float).tofile(Path(name, "given"))
        Path(name, "run.R").write_text(script)
        done = subprocess.run(["Rscript", "run.R"], cwd=name, capture_output=True, text=True)
        if done.returncode == MISSING_PACKAGE:
            raise PeerMissing
        if done.returncode:
            raise RuntimeError(done.stderr)
        return np.fromfile(Path(name, "answer"))


def chromosomes(rng):
    """Return two stretches of genotypes, and where they are from."""
    try:
        numbers = in_r("susieR", GENOTYPES)
    except PeerMissing:
        return [dosages(rng, 574, 1000, 0.995).to_numpy() for _ in range(2)], "simulated"
    X = numbers[2:].reshape(-1, int(numbers[0])).T
    return np.hsplit(X, [int(numbers[1])]), "susieR's N2finemapping and N3finemapping"


class Window(NamedTuple):
    causal: set
    is_common: bool
    sumstats: pd.DataFrame
    references: dict


def draw_window(rng, sources):
    """Give 0 to 3 SNPs an effect with |z| log-uniform on 4 to 30, and resample a panel."""
    X = sources[rng.integers(len(sources))]
    start = rng.integers(X.shape[1] - WINDOW + 1)
    own = pd.DataFrame(X[:, start : start + WINDOW]).rename(columns=str)
    causal, z = rng.choice(WINDOW, rng.integers(4), replace=False), np.zeros(WINDOW)
    z[causal] = rng.choice([-1, 1], len(causal)) * np.exp(
        rng.uniform(*np.log([4, 30]), len(causal))
    )
    panel = own.iloc[rng.integers(len(own), size=PANEL)]
    references = {"in-sample": (own, np.inf), "panel": (panel, PANEL)}
    is_common = (own.iloc[:, causal].var() / 2 >= COMMON).all()
    return Window(set(causal), is_common, marginal_effects(rng, own, z, PEOPLE), references)


def jam_sets(windows, ld, options):
    for seed, window in enumerate(windows):
        data, n_ref = window.references[ld]
        fit = rs.jam("~ .", data, sumstats=window.sumstats, seed=seed, **{"n_ref": n_ref} | options)
        yield [set(map(int, snps)) for snps in fit.credible_sets["snps"]]


def susie_sets(windows, ld):
    with np.errstate(invalid="ignore"):  # A rare SNP can be constant in a panel.
        problems = [
            np.vstack([w.sumstats.beta / w.sumstats.se, np.corrcoef(w.references[ld][0].T)])
            for w in windows
        ]
    marks = in_r("susieR", SUSIE, np.nan_to_num(problems)).reshape(len(windows), -1, WINDOW)
    return [[set(np.flatnonzero(row)) for row in window if row.any()] for window in marks]


def report(ld, name, windows, found):
    pairs = list(zip(windows, found, strict=True))
    right = [bool(snps & w.causal) for w, sets in pairs for snps in sets]
    common = [bool(snps & w.causal) for w, sets in pairs if w.is_common for snps in sets]
    power = np.mean([any(j in snps for snps in sets) for w, sets in pairs for j in w.causal])
    size = np.median([len(snps) for _, sets in pairs for snps in sets])
    covered = f"{np.mean(right):.3f} ({np.std(right) / np.sqrt(len(right)):.3f})"
    print(f"| {ld} | {name} | {covered} | {np.mean(common):.3f} | {power:.3f} | {size:g} |")


def coverage(rng, count):
    """Coverage is the share of sets that hold a causal SNP; power that of causal SNPs in a set."""
    sources, origin = chromosomes(rng)
    windows = [draw_window(rng, sources) for _ in range(count)]
    print(f"{count} windows of {WINDOW} SNPs, and panels of {PANEL}. Genotypes: {origin}\n")
    print("| LD | Method | Coverage (se) | If all causal MAF >= 5% | Power | Median size |")
    print("|---|---|---|---|---|---|")
    for ld, settings in SETTINGS.items():
        for options in settings:
            name = ", ".join(["jam", *(f"{key}={value}" for key, value in options.items())])
            report(ld, name, windows, jam_sets(windows, ld, options))
        try:
            report(ld, "susie_rss", windows, susie_sets(windows, ld))
        except PeerMissing:
            print(f"| {ld} | susie_rss | not installed | | | |")


def error(rng, count):
    """Run both samplers at their defaults with several seeds, on signals in close LD."""
    panel, z = dosages(rng, 1000, 40, 0.98), np.zeros(40)
    z[[6, 20, 33]] = 7, -6, 6
    sumstats = marginal_effects(rng, panel, z)
    pips = {"jam": [rs.jam("~ .", panel, sumstats=sumstats, seed=s).pip for s in range(count)]}
    try:
        given = [count, *np.vstack([sumstats.beta, panel]).T.ravel()]
        pips["R2BGLiMS"] = in_r("R2BGLiMS", R2BGLIMS, given).reshape(count, 40)
    except PeerMissing:
        print("R2BGLiMS is not installed.")
    print("| Sampler | Largest sd of a pip over seeds | Root mean square |\n|---|---|---|")
    for name, runs in pips.items():
        sd = np.std(runs, axis=0, ddof=1)
        print(f"| {name} | {sd.max():.4f} | {np.sqrt(np.mean(sd**2)):.4f} |")


def main():
    studies = {"coverage": (coverage, 1000), "error": (error, 8)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("study", choices=studies)
    parser.add_argument("--count", type=int, help="windows, or seeds of each sampler")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", rs.RstyleWarning)
    study, count = studies[arguments.study]
    study(np.random.default_rng(arguments.seed), arguments.count or count)


if __name__ == "__main__":
    main()
