#!/bin/sh
# Submits a study to Slurm: an array that tunes, an array that trains and scores, and a job that writes the report.
#
#   examples/slurm/study.sh 16 vehicle --preset laptop --weights checkpoints --out /shared/study
#
# The first argument is the number of shards. The rest go to `camouflage reproduce`. Every node must see the files
# and the study's folder at the same paths. If a job fails or runs out of time, submit the same line again.
#
#   CAMOUFLAGE   the program [camouflage]
#   CPUS         cores for each shard [4]
#   SBATCH_*     as sbatch reads them: SBATCH_PARTITION, SBATCH_TIMELIMIT, SBATCH_MEM_PER_NODE, SBATCH_GRES, ...
set -eu
program=${CAMOUFLAGE:-camouflage}

# Slurm runs this same file as each job.
if [ "${1:-}" = --job ]; then
    stage=$2
    shift 2
    export RAYON_NUM_THREADS="$SLURM_CPUS_PER_TASK"
    if [ "$stage" = report ]; then
        exec "$program" reproduce "$@" --report-only
    fi
    exec "$program" reproduce "$@" --stage "$stage" --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT"
fi

shards=${1:?usage: study.sh SHARDS vehicle|voronoi [FLAGS]}
shift
# Finds mistakes now, and downloads what nodes without a network will need.
"$program" reproduce "$@" --dry-run

submit() {
    # On a cluster of several, the job's number is followed by a semicolon and a name.
    job=$(sbatch --parsable --job-name camouflage --cpus-per-task "${CPUS:-4}" --kill-on-invalid-dep yes "$@")
    job=${job%%;*}
}
submit --array "1-$shards" "$0" --job tuning "$@"
submit --array "1-$shards" --dependency "afterok:$job" "$0" --job training "$@"
submit --dependency "afterany:$job" "$0" --job report "$@"
echo "Submitted. Job $job writes the report."
