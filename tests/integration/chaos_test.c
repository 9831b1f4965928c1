#include "tests/integration/chaos.h"

#include <criterion/criterion.h>

Test(chaos, loses_and_doubles_nothing_on_a_folder) {
    chaos_run(false);
}
