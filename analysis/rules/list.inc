// The rules on whole programs, in the order in which they are applied: HEDDLE_RULE(the check, its pages). Both are
// defined in the rule's own file. A check that reports under the name of another rule has kNoPages.

HEDDLE_RULE(check_bounds, kBoundsPages)
HEDDLE_RULE(check_lowering, kLoweringPages)
HEDDLE_RULE(check_kernels_are_bound, kUnboundPages)
HEDDLE_RULE(check_launch_limits, kLaunchPages)
HEDDLE_RULE(check_local_limit, kNoPages)
HEDDLE_RULE(check_tensor_cores, kNoPages)
HEDDLE_RULE(check_shared_limits, kSharedPages)
HEDDLE_RULE(check_index_overflow, kOverflowPages)
HEDDLE_RULE(check_pipelines, kPipelinePages)
HEDDLE_RULE(check_reduction_starts, kNoPages)
HEDDLE_RULE(check_vector_widths, kVectorPages)
HEDDLE_RULE(check_loops_for_tvm, kNoPages)
HEDDLE_RULE(check_races, kRacePages)
HEDDLE_RULE(check_result, kResultPages)

#undef HEDDLE_RULE
