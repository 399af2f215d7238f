#include "preload/session/run_info.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/array.h"
#include "preload/recorder/file.h"
#include "preload/recorder/recorder.h"
#include "preload/system/loaded.h"
#include "preload/system/settings.h"
#include "preload/system/system.h"

typedef int version_call(int *version);
static version_call *runtime_version;
static version_call *driver_version;
static bool can_ask_versions;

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
    TC_STORE(can_ask_versions, true);
}

static int64_t ask(version_call *call)
{
    int version = 0;
    return call && call(&version) == 0 && version > 0 ? version : -1;
}

void tc_record_versions(void)
{
    if (!TC_EXCHANGE(can_ask_versions, false))
        return;
    TC_STORE(tc_file_header()->cuda_version, ask(runtime_version));
    TC_STORE(tc_file_header()->driver_version, ask(driver_version));
}
