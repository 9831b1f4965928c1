#include "compute/connectors/path_pattern.h"

#include <criterion/criterion.h>

Test(path_pattern, a_star_stays_within_a_visible_name) {
    cr_expect(path_matches("*.json", "a.json"));
    cr_expect(path_matches("202?/[ab]*", "2026/b.csv"));
    cr_expect_not(path_matches("*.json", "a.json.tmp"));
    cr_expect_not(path_matches("*.json", "x/a.json"));
    cr_expect_not(path_matches("*", ".a.json"));
    cr_expect(path_matches(".*", ".a.json"));
}

Test(path_pattern, two_stars_span_folders) {
    cr_expect(path_matches("**/*.json", "a.json"));
    cr_expect(path_matches("**/*.json", "x/y/a.json"));
    cr_expect(path_matches("x/**", "x/y/a"));
    cr_expect_not(path_matches("x/**", "x"));
    cr_expect_not(path_matches("**/*.json", ".git/a.json"));
}

Test(path_pattern, only_folders_that_can_matter_are_entered) {
    cr_expect_not(path_may_hold_matches("*", "x"));
    cr_expect(path_may_hold_matches("x/*/a", "x/y"));
    cr_expect_not(path_may_hold_matches("x/*/a", "z"));
    cr_expect_not(path_may_hold_matches("x/*/a", "x/y/a"));
    cr_expect(path_may_hold_matches("**/a", "x/y"));
    cr_expect(path_may_hold_matches("**", "x"));
}
