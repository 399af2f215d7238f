#include "common/machine.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/checksum.h"

uint64_t tc_machine_id(void)
{
    char text[36];
    const size_t half = sizeof text / 2;
    int file = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);

    if (file < 0)
        return 0;
    ssize_t size = read(file, text, sizeof text);
    close(file);
    return size == sizeof text
               ? (uint64_t)tc_checksum(text, half) << 32 | tc_checksum(text + half, half)
               : 0;
}
