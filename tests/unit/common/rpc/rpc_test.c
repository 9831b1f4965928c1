#include "common/rpc/rpc.h"
#include "common/thread.h"

#include <criterion/criterion.h>

enum { SENDERS = 3, MESSAGES = 5000 };

static void send_numbers(void *mailbox) {
    for (uint64_t number = 1; number <= MESSAGES; number++) {
        Pb__Envelope envelope = ENVELOPE(done, DONE, &empty_body);
        envelope.request = number;
        rpc_send(mailbox, ADDRESS_META, &envelope, NULL);
        rpc_send(mailbox, (Address){99, 0}, &envelope, NULL); // nobody is there
    }
}

Test(rpc, wakes_the_receiver_and_keeps_each_senders_order, .timeout = 60) {
    Router *router = router_new();
    Mailbox *receiver = mailbox_open(router, ADDRESS_META);
    pthread_t threads[SENDERS];
    for (uint32_t i = 0; i < SENDERS; i++)
        threads[i] = thread_start("sender", send_numbers, mailbox_open(router, (Address){2, i}));

    uint64_t last[SENDERS] = {0};
    size_t in_order = 0;
    for (size_t received = 0; received < SENDERS * MESSAGES;) {
        mailbox_wait(receiver, INT64_MAX);
        for (Message *message; (message = mailbox_take(receiver)); received++) {
            in_order += message->envelope->request == ++last[message->from.port];
            message_free(message);
        }
    }
    cr_expect_eq(in_order, SENDERS * MESSAGES);
    for (size_t i = 0; i < SENDERS; i++) thread_join(threads[i]);
    router_free(router);
}
