#!/usr/bin/env bash
# Builds the smallest Linux for qemu's Arm machine that has pages of 64 KiB, as Grace Hopper's does.
set -euo pipefail
[ $# = 3 ] || { echo "usage: $0 SOURCE.tar.xz CROSS_PREFIX IMAGE" >&2 && exit 2; }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset MAKEFLAGS MFLAGS

tar -xf "$1" -C "$work" --strip-components=1
printf 'CONFIG_%s=y\n' ARM64_64K_PAGES ARM64_VA_BITS_48 EXPERT EMBEDDED CC_OPTIMIZE_FOR_SIZE \
    PRINTK TTY SERIAL_AMBA_PL011 SERIAL_AMBA_PL011_CONSOLE DEVTMPFS DEVTMPFS_MOUNT \
    BINFMT_ELF MULTIUSER FUTEX POSIX_TIMERS HIGH_RES_TIMERS ADVISE_SYSCALLS FILE_LOCKING SHMEM TMPFS \
    EVENTFD SIGNALFD MEMBARRIER PROC_FS CROSS_MEMORY_ATTACH PERF_EVENTS TASKSTATS TASK_DELAY_ACCT \
    BLOCK NET INET NET_9P NET_9P_VIRTIO NETWORK_FILESYSTEMS 9P_FS VIRTIO_MENU VIRTIO_MMIO >"$work/wanted"
kernel=(make -s -C "$work" -j"$(nproc)" ARCH=arm64 CROSS_COMPILE="$2")
"${kernel[@]}" KCONFIG_ALLCONFIG=wanted allnoconfig
if grep -vxFf "$work/.config" "$work/wanted"; then echo "$0: those were refused" >&2 && exit 1; fi
"${kernel[@]}" Image
cp "$work/arch/arm64/boot/Image" "$3"
