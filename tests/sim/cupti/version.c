#include "tests/sim/cupti/internal.h"

#if SIM_CUPTI_MAJOR == 11
const struct sim_cupti_release sim_release = {SIM_CUPTI_11_8, 434, 677};
#elif SIM_CUPTI_MAJOR == 12
const struct sim_cupti_release sim_release = {28, 487, 784};
#else
const struct sim_cupti_release sim_release = {CUPTI_API_VERSION, CUPTI_RUNTIME_TRACE_CBID_SIZE,
                                              CUPTI_DRIVER_TRACE_CBID_SIZE};
#endif
