"""`tallyfold reproduce`: the workflow, from an installed package."""

import hashlib
import os
import sys
from pathlib import Path
from typing import Annotated

import typer


def reproduce(
    ctx: typer.Context,
    cores: Annotated[
        str, typer.Option("--cores", "-c", metavar="N", help="A number, or all.")
    ] = "all",
    configfile: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="Your settings, config/quick.yaml or config/extended.yaml."
        ),
    ] = None,
) -> None:
    """Reproduce both papers in this folder, ending in results/report.html.

    Any other argument goes to Snakemake: a target (meta_arm, dara, tables, figures, report),
    --dry-run, --profile and so on.

    \b
    tallyfold reproduce --cores 2
    tallyfold reproduce --cores 2 --configfile config/quick.yaml
    tallyfold reproduce dara --dry-run
    """
    from tallyfold.study.shipped import ROOT

    files = [
        _plain_copy(p if p.exists() or not (ROOT / p).is_file() else ROOT / p)
        for p in configfile or []
    ]
    command = [
        sys.executable,
        "-P",
        "-m",
        "snakemake",
        *(["--configfiles", *files] if files else []),
    ]
    command += ["--snakefile", str(ROOT / "workflow" / "Snakefile"), "--cores", cores]
    command += ["--rerun-incomplete", *ctx.args]
    os.execv(sys.executable, command)  # So that Ctrl-C and the exit code are Snakemake's own.


def _plain_copy(path: Path) -> str:
    """A copy in UTF-8, the only encoding that Snakemake reads. It stays, for a cluster's jobs."""
    import yaml

    from tallyfold.common.documents import read_yaml
    from tallyfold.common.writing import write_text

    text = yaml.safe_dump(read_yaml(path), sort_keys=False)
    copy = Path(".snakemake", "configs", f"{hashlib.sha256(text.encode()).hexdigest()[:16]}.yaml")
    write_text(copy, text)
    return str(copy.resolve())
