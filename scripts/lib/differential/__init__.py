"""Random schedules, held against TVM and against the unscheduled program. scripts/oracle is the way in."""
