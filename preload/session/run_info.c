#include "preload/session/run_info.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/array.h"
#include "preload/calls/resolve.h"
#include "preload/recorder/file.h"
#include "preload/recorder/recorder.h"
#include "preload/system/settings.h"
#include "preload/system/system.h"

typedef int version_call(int *version);
static version_call *runtime_version;
static version_call *driver_version;

int64_t tc_rank(void)
{
    /* Innermost launcher first: torchrun under srun sets both RANK and SLURM_PROCID. */
    static const char *const names[] = {
        "RANK",     "OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK", "PMIX_RANK",
        "PMI_RANK", "PALS_RANKID",          "SLURM_PROCID",        "LOCAL_RANK"};
    for (size_t i = 0; i < TC_LENGTH(names); i++) {
        const char *value = getenv(names[i]);
        size_t digits = value ? strspn(value, "0123456789") : 0;
        if (digits > 0 && digits < 10 && !value[digits])
            return strtol(value, NULL, 10);
    }
    return -1;
}

static uint32_t record_command(void)
{
    int file = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    char words[16384];
    ssize_t length = read(file, words, sizeof words);
    close(file);
    while (length > 0 && words[length - 1] == '\0')
        length--;
    for (ssize_t i = 0; i < length; i++) {
        if (words[i] == '\0')
            words[i] = ' ';
    }
    return length > 0 ? tc_record_string(words, (size_t)length) : 0;
}

void tc_record_run_info(void)
{
    struct tc_recording_header *header = tc_file_header();
    header->rank = tc_rank();
    header->command = record_command();
    if (tc_settings()->label[0])
        header->label = tc_record_text(tc_settings()->label);
    struct utsname system;
    if (uname(&system) == 0)
        header->host = tc_record_text(system.nodename);
}

void tc_find_version_calls(void)
{
    runtime_version = (version_call *)tc_find_loaded("cudaRuntimeGetVersion", "libcudart");
    driver_version = (version_call *)tc_find_loaded("cuDriverGetVersion", "libcuda.so");
}

static int64_t ask(version_call *call)
{
    int version = 0;
    return call && call(&version) == 0 && version > 0 ? version : -1;
}

void tc_record_versions(void)
{
    TC_STORE(tc_file_header()->cuda_version, ask(runtime_version));
    TC_STORE(tc_file_header()->driver_version, ask(driver_version));
}
