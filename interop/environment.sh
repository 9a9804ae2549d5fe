# shellcheck shell=bash
# Sourced by run and lint: puts a Python environment with the pinned packages on the PATH.
interop=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
venv=${XDG_CACHE_HOME:-$HOME/.cache}/eos-interop/venv-$(cksum <"$interop/requirements.txt" | cut -d' ' -f1)
if [ ! -f "$venv/complete" ]; then
  python3 -m venv --clear "$venv"
  "$venv/bin/pip" install -q --disable-pip-version-check -r "$interop/requirements.txt"
  touch "$venv/complete"
fi
export PATH=$venv/bin:$PATH PYTHONDONTWRITEBYTECODE=1
