/* For LD_PRELOAD: syncs fail with EIO while the file named by FAIL_SYNCS_WHILE exists. */
#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static int sync_unless_failing(long call, int descriptor) {
    const char *trigger = secure_getenv("FAIL_SYNCS_WHILE");
    if (!trigger || access(trigger, F_OK) != 0) return (int)syscall(call, descriptor);
    errno = EIO;
    return -1;
}

int fsync(int descriptor) {
    return sync_unless_failing(SYS_fsync, descriptor);
}

int fdatasync(int descriptor) {
    return sync_unless_failing(SYS_fdatasync, descriptor);
}
