/*
 * Every number that can change an answer, with its reason and its evidence: "real" if it was
 * measured in traces from real GPUs, "model" if only the tests' model bears on it, and "choice" if
 * it is a judgement. The golden reports pin their effect. A _PART is "one part in".
 */
#ifndef TRACECP_MODEL_THRESHOLDS_H
#define TRACECP_MODEL_THRESHOLDS_H

#include <stdint.h>

#define TC_US INT64_C(1000)
#define TC_MS INT64_C(1000000)

// clang-format off
/* Clocks and lost records. */
#define TC_ROUNDING_NS TC_US              /* real: whole-microsecond traces overlap by this much */
#define TC_CLOCK_SLACK_NS (20 * TC_US)    /* real: host and device times disagree by less */
#define TC_LARGEST_DRIFT_NS (100 * TC_MS) /* choice: work earlier than this has a wrong id */
#define TC_FAR_FROM_ZERO_NS (60000 * TC_MS) /* choice: in a trace that starts later, 0 is no time */
#define TC_MOST_LOST_PERCENT 2            /* choice: more lost work could hide a gain's worth */
#define TC_LONGEST_EDGE_PART 4            /* choice: more launches past the last record are a loss */
#define TC_IMPOSSIBLE_OVERLAP_NS (100 * TC_US) /* real (B200): a kernel outlasts its successor by 1 us */
#define TC_IMPOSSIBLE_DELAY_NS TC_MS      /* choice: 50 times what two clocks disagree by */

/* What CUDA does. */
#define TC_QUEUE_DEPTH 1022               /* real (V100, A100): submissions before a launch blocks */
#define TC_LARGEST_BUFFERED_UPLOAD (128U << 10) /* real: 83 KB returned at once, 19 MB waited */
#define TC_MULTIPROCESSOR_THREADS 2048    /* real: the most that one holds, from V100 to B200 */
#define TC_MOST_MULTIPROCESSORS 304       /* real: an MI300X; NVIDIA's have at most 192 */
#define TC_LARGEST_SCALAR 16              /* choice: bytes of a complex double */
#define TC_SLOW_CALL_NS (100 * TC_US)     /* real: calls that do not wait take under a fifth of it */
#define TC_LONGEST_FAULT_SERVICE_NS TC_MS /* choice: a transfer that starts later serves no page fault */
#define TC_LONGEST_QUEUED_GAP_NS (50 * TC_US) /* real: queued work follows within microseconds */
#define TC_SHORTEST_NAMED_GAP_NS (20 * TC_US) /* real: launch latency is about 8 us */
#define TC_STARTUP_NS (25 * TC_MS)        /* real: ordinary allocations took up to 10 ms */
#define TC_FIRST_USE_NS TC_MS             /* real: loading a kernel lazily takes longer */
#define TC_MOST_STARTUPS_OF_A_CALL 8      /* choice: once for each GPU of a host */
#define TC_FEWEST_BLOCKED_LAUNCHES 3      /* model: to infer CUDA_LAUNCH_BLOCKING, at least these, */
#define TC_BLOCKED_LAUNCHES_PERCENT 90    /* model: and this share of the long kernels */
#define TC_FEWEST_POLLING_MISSES 2        /* choice: one miss is a look, not a loop */
#define TC_UNEXPLAINED_SYNC_NS TC_MS      /* choice: a longer sync waited for something, */
#define TC_UNEXPLAINED_SYNCS_PART 20      /* choice: and so much of that is worth a notice */
#define TC_GRAPH_TRACING_PERCENT 10       /* choice; on an H200, tracing adds 1 us for each node */

/* Typical delays, learnt from the trace. */
#define TC_FEWEST_DELAY_SAMPLES 5         /* choice: with fewer, those of real GPUs stand */
#define TC_LARGEST_DELAY_RATIO 10         /* choice: a median so far above those is of start-up */

/* Hand-offs between threads. Halving or doubling these changes no real trace's answer. */
#define TC_TURNS_PER_OVERLAP 50           /* model: threads that overlap more often are independent */
#define TC_PROMPT_PART 8                  /* model: a thread that resumes within this part of its */
#define TC_SHORTEST_SLEEP_NS (200 * TC_US) /* model: silence, of at least this, was woken */
#define TC_FEWEST_WAKES 3                 /* model: fewer may be chance */
#define TC_MOST_UNUSUAL_SILENCES 3        /* model: a silence that is commoner is no join */
#define TC_SLOWEST_CALLBACK_NS (2 * TC_MS) /* choice: from the end of work to the thread that it wakes */
#define TC_SHORTEST_LOADER_WAIT_NS TC_MS  /* real: fetching a ready batch is quicker */

/* Host samples. */
#define TC_SAMPLE_REACH 50                /* choice: periods; a sampler that is later has failed */
#define TC_EMPTY_GAP_PERIODS 3            /* choice: a longer gap with no sample is not guessed at */
#define TC_FEWEST_SAMPLES 3               /* choice: fewer looks at a line may be chance */
#define TC_REPLAYED_HOST_PART 200         /* choice: a site with less of the path is replayed if cheap */
#define TC_REGION_WHOLE_PERCENT 95        /* choice: a line with so many of the launches has them all */
#define TC_REGION_MOST_PERCENT 50         /* choice: and with so many, is worth a graph of its own */
#define TC_MOST_LOADER_WORKERS 16         /* choice: a starved loop waits once for each round of workers */
#define TC_IDLE_STEPS 10                  /* choice: a thread blocked for so many steps' time is idle */

/* Which fixes are worth it. */
#define TC_WORTHWHILE_PART 50             /* choice: 2%, about the error of a prediction */
#define TC_SHORTEST_WORTHWHILE_NS (50 * TC_US) /* choice: less cannot be confirmed by a run */
#define TC_MINOR_WAITS_PART 20            /* choice: many edits must give more than one, 5% */
#define TC_FEWEST_TO_BATCH 8              /* choice: copies worth batching are this many, */
#define TC_LONGEST_TO_BATCH_NS (100 * TC_US) /* real: and each this short */
#define TC_FEWEST_DEFAULT_STREAM_TURNS 4  /* choice: twice each way is a pattern */
#define TC_MANAGING_CALL_PART 4           /* choice: advice names a call with so much of the path */
#define TC_STRAGGLER_PART 100             /* choice: peers that wait less do not wait for it */

/* Steps. */
#define TC_FEWEST_STEPS 3                 /* choice: the fewest with a median */
#define TC_ALIKE_STEPS_PERCENT 80         /* real: so many steps hold the same number of */
#define TC_STEP_SIZE_TOLERANCE_PERCENT 10 /* real: operations, within this */
#define TC_LARGEST_STEP_RATIO 4           /* model: more operations than this are a step and a pause */
#define TC_STEPS_PART 3                   /* real: a loop holds this much of the kernels' work */
#define TC_INNER_LOOP_PERCENT 67          /* real: a model's layers, forward or backward, hold less */
#define TC_WARM_UP_PERCENT 150            /* real: first steps this much of the median are warm-up */
#define TC_MOST_WARM_UP_STEPS 10          /* choice: more are a phase of the program */
#define TC_PAUSE_RATIO 10                 /* choice: an early step this long holds set-up */
#define TC_STEADY_WORK_PERCENT 67         /* real: steps with less of what follows are not the run */
#define TC_STEPS_OF_STARTUP 2             /* real: optimizers and autotuners still load in the second */
#define TC_SLOW_STEP_PERCENT 120          /* choice: a step this much of the median is worth a look */

/* The verdict. */
#define TC_SPEED_UP_PART 4                /* choice: work gets a quarter shorter; waits go entirely */
#define TC_CLOSE_PERCENT 67               /* choice: a second cause this near the first is named too */
#define TC_NOTABLE_PERCENT 10 /* choice: waits or launching of this share are always named */
#define TC_UNEXPLAINED_PERCENT 25         /* choice: with more, there is no verdict */
#define TC_SLOWEST_LAUNCH_NS TC_MS        /* real: no framework takes this long for an operation */
// clang-format on

#endif
