"""Runs a printed command as a small container would: in BusyBox's shell, with BusyBox's tools alone."""

import functools
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import lab


@functools.cache
def tools() -> Path:
    """The only folder on the command's PATH."""
    if not shutil.which("busybox"):
        apt = [*(["sudo"] if os.geteuid() else []), "apt-get", "-qy", "-o", "DPkg::Lock::Timeout=180"]
        lab.run(*apt, "update")
        lab.run(*apt, "install", "busybox")
    folder = Path("busybox-bin").resolve()
    folder.mkdir()
    lab.run(shutil.which("busybox"), "--install", "-s", folder)
    (folder / "eos").symlink_to(lab.EOS)
    return folder


def add_tool(name: str, *command: str) -> None:
    """Makes `name` run a command of this machine."""
    script = tools() / name
    script.write_text(f'#!/bin/sh\nPATH={shlex.quote(os.environ["PATH"])} exec {shlex.join(command)} "$@"\n')
    script.chmod(0o755)


def shell(command: str, codes: tuple[int, ...] = (0,), **variables: str) -> subprocess.CompletedProcess[str]:
    print(f"$ {command}", flush=True)
    return lab.run(tools() / "sh", "-c", command, codes=codes, variables={"PATH": str(tools())} | variables)
