#!/usr/bin/env bash
# eos dump --files prints what kafka-dump-log.sh prints.
exec "$(dirname "$0")/../dump-log/compare" "$EOS"
