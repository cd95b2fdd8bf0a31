#!/usr/bin/env bash
# Submit a run to a Ray cluster: ray-job.sh DASHBOARD_URL INPUT PROJECT
# This machine and every node need topicflow with its ray extra.
# Every node must mount PROJECT at the same path, and can share the reading if it has INPUT too.
set -euo pipefail
ray job submit --address "$1" --working-dir "$(dirname "$0")" -- topicflow run "$2" -o "$3" --config cluster.toml
