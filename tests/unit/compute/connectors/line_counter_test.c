#include "compute/connectors/line_counter.h"

#include <criterion/criterion.h>
#include <stdio.h>

Test(line_counter, counts_each_kind_of_break_once_wherever_it_is_cut) {
    Str text = STR("a\r\nb\nc\rd\r\n\r\n");
    for (size_t cut = 0; cut <= text.length; cut++) {
        LinePosition position = {0};
        line_position_advance(&position, (Str){text.data, cut});
        line_position_advance(&position, str_skip(text, cut));
        cr_expect_eq(line_position_line(&position), 6);
    }
}

Test(line_counter, reads_a_long_way_in_slices) {
    enum { LINES = 100000, LINE_BYTES = 100 };
    FILE *file = tmpfile();
    for (int i = 0; i < LINES; i++) fprintf(file, "%0*d\n", LINE_BYTES - 1, i);
    cr_assert_eq(fflush(file), 0);
    LinePosition position = {0};
    int slices = 1;
    while (!line_position_seek(&position, fileno(file), LINES * LINE_BYTES)) slices++;
    cr_expect_gt(slices, 1);
    cr_expect_eq(line_position_line(&position), LINES + 1);
    cr_expect(line_position_seek(&position, fileno(file), 2 * LINES * LINE_BYTES));
    cr_expect_eq(line_position_line(&position), 0, "the file is shorter than it was");
    fclose(file);
}
