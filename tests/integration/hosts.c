#include "tests/integration/hosts.h"

#include "tests/integration/child.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#define RUN_IP(namespace_, ...)                                                                    \
    do {                                                                                           \
        Child ip = {.log = "/dev/null", .namespace = (namespace_)};                                \
        child_start(&ip, "/sbin/ip " __VA_ARGS__);                                                 \
        CHECK(child_end(&ip, 0) == 0);                                                             \
    } while (0)

static int present_namespace(void) {
    int descriptor = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
    CHECK(descriptor > 0);
    return descriptor;
}

bool hosts_begin(void) {
    if (unshare(CLONE_NEWNET) != 0) return false;
    RUN_IP(0, "link set lo up");
    RUN_IP(0, "link add name bridge0 address 02:00:00:00:00:01 up type bridge");
    RUN_IP(0, "address add " HOSTS_OWN "/24 dev bridge0");
    return true;
}

int hosts_add(int number) {
    int home = present_namespace();
    CHECK(unshare(CLONE_NEWNET) == 0);
    int host = present_namespace();
    CHECK(setns(home, CLONE_NEWNET) == 0);
    close(home);
    RUN_IP(0, "link add host%d master bridge0 up type veth peer name eth0 netns /proc/%d/fd/%d",
           number, getpid(), host);
    RUN_IP(host, "address add " HOSTS_PREFIX "%d/24 dev eth0", number);
    RUN_IP(host, "link set eth0 up");
    RUN_IP(host, "link set lo up");
    return host;
}

void hosts_cut_off(int number, bool is_cut_off) {
    RUN_IP(0, "link set host%d %s", number, is_cut_off ? "nomaster" : "master bridge0");
}
