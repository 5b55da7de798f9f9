#!/bin/sh
# Computes the missing results of the study, writes its reports, and makes paper.pdf.
set -e
cd "$(dirname "$0")"

bench run --suite study.toml --format figures "$@"

latex="pdflatex -interaction=batchmode -halt-on-error paper"
trap '[ $? = 0 ] || grep -A 3 "^!" paper.log' EXIT
$latex >/dev/null
bibtex -terse paper
$latex >/dev/null
$latex >/dev/null
echo "Wrote $PWD/paper.pdf"
