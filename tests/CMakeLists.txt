pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)

# Under unit/, each *_test.c is a program of its own; all other files support them.
file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS unit/*_test.c)
file(GLOB_RECURSE unit_support CONFIGURE_DEPENDS unit/*.c)
list(REMOVE_ITEM unit_support ${unit_tests})
add_library(unit_support STATIC ${unit_support})
target_link_libraries(unit_support PUBLIC cli PkgConfig::CRITERION)

foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} unit_support)
  add_test(NAME ${name} COMMAND ${name})
  # Without this, Criterion reports success for a test that leaks.
  set_tests_properties(${name} PROPERTIES ENVIRONMENT ASAN_OPTIONS=abort_on_error=1)
endforeach()
