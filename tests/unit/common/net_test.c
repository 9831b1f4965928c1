#include "common/net.h"

#include "tests/unit/support/chunks.h"

#include <netinet/in.h>
#include <unistd.h>

Test(net, a_port_has_one_listener) {
    int first, second;
    REQUIRE(net_listen_on_loopback("localhost:0", &first));
    struct sockaddr_in bound = {0};
    cr_assert_eq(getsockname(first, (struct sockaddr *)&bound, &(socklen_t){sizeof bound}), 0);
    cr_expect_eq(ntohl(bound.sin_addr.s_addr), INADDR_LOOPBACK);

    AUTO(mem_free) char *address = mem_printf("127.0.0.1:%d", ntohs(bound.sin_port));
    expect_error(net_listen(address, &second), SQLSTATE_IO_ERROR);
    close(first);
    REQUIRE(net_listen(address, &second));
    close(second);
}

Test(net, malformed_addresses_are_refused) {
    const char *addresses[] = {"",           "4566",        ":4566",          "127.0.0.1",
                               "127.0.0.1:", "127.0.0.1:x", "127.0.0.1:65536"};
    int descriptor;
    for (size_t i = 0; i < COUNT_OF(addresses); i++)
        expect_error(net_listen(addresses[i], &descriptor), SQLSTATE_INVALID_PARAMETER_VALUE);
}

Test(net, a_loopback_listener_refuses_other_addresses) {
    int descriptor;
    expect_error(net_listen_on_loopback("0.0.0.0:0", &descriptor), SQLSTATE_INVALID_AUTHORIZATION);
    expect_error(net_listen_on_loopback("[::]:0", &descriptor), SQLSTATE_INVALID_AUTHORIZATION);
}
