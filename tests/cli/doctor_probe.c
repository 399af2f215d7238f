/* Prints the doctor's PTX. It compiles only if the doctor declares the driver as cuda.h does. */
#include <cuda.h>
#include <stdio.h>

#include "cli/doctor/driver.h"
#include "cli/doctor/spin_program.h"

#define SAME_TYPE(name, parameters) \
    _Static_assert(__builtin_types_compatible_p(__typeof__(name), unsigned parameters), #name);
TC_DRIVER_CALLS(SAME_TYPE)

_Static_assert(TC_DRIVER_IS_STUB == CUDA_ERROR_STUB_LIBRARY, "");
_Static_assert(TC_DRIVER_NO_DEVICE == CUDA_ERROR_NO_DEVICE, "");
_Static_assert(TC_DRIVER_MISMATCH == CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, "");

_Static_assert(TC_ATTRIBUTE_MAJOR == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, "");
_Static_assert(TC_ATTRIBUTE_MPS == CU_DEVICE_ATTRIBUTE_MPS_ENABLED, "");
_Static_assert(TC_DRIVER_NON_BLOCKING == CU_STREAM_NON_BLOCKING, "");
_Static_assert(TC_DRIVER_NO_TIMING == CU_EVENT_DISABLE_TIMING, "");

int main(void)
{
    return fputs(tc_spin_ptx, stdout) == EOF;
}
