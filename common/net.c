#include "common/net.h"

#include "common/str.h"

#include <netdb.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct addrinfo AddressList;
DEFINE_AUTO(AddressList, freeaddrinfo)

static bool is_port(const char *text) {
    size_t digits = strspn(text, "0123456789");
    return digits && !text[digits] && strtoul(text, NULL, 10) <= UINT16_MAX;
}

static Error *resolve(const char *address, AddressList **out) {
    const char *colon = strrchr(address, ':');
    if (!colon || colon == address || !is_port(colon + 1))
        return error_hint(
            error_new(SQLSTATE_INVALID_PARAMETER_VALUE, "invalid address \"%s\"", address),
            "Write it as host:port, such as 127.0.0.1:4566 or [::1]:4566.");
    Str host = {address, colon - address};
    if (address[0] == '[' && colon[-1] == ']') host = (Str){address + 1, host.length - 2};
    AUTO(mem_free) char *name = mem_printf("%.*s", STR_ARG(host));
    AddressList hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    int status = getaddrinfo(name, colon + 1, &hints, out);
    if (!status) return NULL;
    return error_new(SQLSTATE_INVALID_PARAMETER_VALUE, "cannot resolve \"%s\": %s", name,
                     gai_strerror(status));
}

/* A name with addresses of both families stands for the IPv4 one, which every machine can bind. */
static const AddressList *preferred(const AddressList *list) {
    for (const AddressList *entry = list; entry; entry = entry->ai_next)
        if (entry->ai_family == AF_INET) return entry;
    return list;
}

static bool is_loopback(const AddressList *entry) {
    if (entry->ai_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((struct sockaddr_in6 *)entry->ai_addr)->sin6_addr);
    return ntohl(((struct sockaddr_in *)entry->ai_addr)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

static Error *listen_on(const char *address, bool loopback_only, int *descriptor) {
    AUTO(freeaddrinfo) AddressList *list = NULL;
    TRY(resolve(address, &list));
    CHECK(list);
    const AddressList *entry = preferred(list);
    if (loopback_only && !is_loopback(entry))
        return error_hint(error_new(SQLSTATE_INVALID_AUTHORIZATION,
                                    "refusing to listen on %s: clients are not authenticated, so "
                                    "only a loopback address is safe",
                                    address),
                          "Listen on 127.0.0.1, and reach it from elsewhere through a tunnel.");

    int listener = socket(entry->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener < 0) return error_from_errno("cannot listen on %s", address);
    // Without SO_REUSEADDR, a restart must wait until the old connections have timed out.
    if (setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(listener, entry->ai_addr, entry->ai_addrlen) || listen(listener, SOMAXCONN)) {
        Error *error = error_from_errno("cannot listen on %s", address);
        close(listener);
        return error;
    }
    *descriptor = listener;
    return NULL;
}

Error *net_listen(const char *address, int *descriptor) {
    return listen_on(address, false, descriptor);
}

Error *net_listen_on_loopback(const char *address, int *descriptor) {
    return listen_on(address, true, descriptor);
}
