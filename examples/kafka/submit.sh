#!/usr/bin/env bash
# Publishes a text file as a job, with jq and kcat: submit.sh BROKERS TOPIC TENANT ID FILE
set -euo pipefail

jq --compact-output --raw-input --slurp --arg id "$4" '{id: $id, text: .}' "$5" |
    kcat -P -b "$1" -t "$2" -H "tenant=$3"
