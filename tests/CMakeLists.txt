pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(LIBPQ REQUIRED IMPORTED_TARGET libpq)

# In each of these folders, a *_test.c is a Criterion program; all other files support them.
function(add_test_folder folder)
  file(GLOB_RECURSE programs CONFIGURE_DEPENDS ${folder}/*_test.c)
  file(GLOB_RECURSE support CONFIGURE_DEPENDS ${folder}/*.c)
  list(FILTER support EXCLUDE REGEX "_test\\.c$")
  add_library(${folder}_support STATIC ${support})
  target_link_libraries(${folder}_support PUBLIC ${ARGN})
  foreach(source ${programs})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} ${folder}_support PkgConfig::CRITERION)
    add_test(NAME ${name} COMMAND ${name})
    set(label ${folder})
    if(name MATCHES "^s3_")
      set(label s3)
    endif()
    # Without abort_on_error, Criterion reports success for a test that leaks.
    set_tests_properties(${name} PROPERTIES LABELS ${label}
                                            ENVIRONMENT ASAN_OPTIONS=abort_on_error=1)
  endforeach()
endfunction()

add_test_folder(unit cli PkgConfig::CRITERION)
target_link_libraries(json_decoder_test PkgConfig::JANSSON)
add_test_folder(integration meta PkgConfig::LIBPQ PkgConfig::CRITERION)
execute_process(COMMAND pg_config --bindir OUTPUT_VARIABLE postgres_programs
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
target_compile_definitions(integration_support
                           PUBLIC TIDEMARK_BINARY="${PROJECT_BINARY_DIR}/tidemark"
                                   POSTGRES_PROGRAMS="${postgres_programs}")

add_executable(slt slt/main.c slt/judge.c slt/script.c)
target_link_libraries(slt integration_support)
file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} sql/*.slt)
foreach(script ${scripts})
  add_test(NAME ${script} COMMAND slt ${CMAKE_CURRENT_SOURCE_DIR}/${script})
  set_tests_properties(${script} PROPERTIES LABELS sql)
  add_test(NAME cluster/${script} COMMAND slt --cluster ${CMAKE_CURRENT_SOURCE_DIR}/${script})
  set_tests_properties(cluster/${script} PROPERTIES LABELS cluster)
  add_test(NAME s3/${script} COMMAND slt --s3-cluster ${CMAKE_CURRENT_SOURCE_DIR}/${script})
  set_tests_properties(s3/${script} PROPERTIES LABELS s3)
endforeach()

# The runner itself must notice each kind of mismatch.
file(GLOB mismatches CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} slt/mismatches/*.slt)
foreach(script ${mismatches})
  add_test(NAME ${script} COMMAND slt ${CMAKE_CURRENT_SOURCE_DIR}/${script})
  set_tests_properties(${script} PROPERTIES LABELS sql PASS_REGULAR_EXPRESSION "${script}:1\n")
endforeach()

# The benchmark compiles this by itself; here it gets the warnings and the linter.
add_executable(generate bench/generate.c)
target_link_libraries(generate m)

add_library(failing_sync MODULE faults/failing_sync.c)
target_compile_definitions(disk_test PRIVATE FAILING_SYNC_LIBRARY="$<TARGET_FILE:failing_sync>")
add_dependencies(disk_test failing_sync)
target_compile_definitions(readme_test PRIVATE README_PATH="${PROJECT_SOURCE_DIR}/README.md")
target_compile_definitions(reference_test
                           PRIVATE REFERENCE_PATH="${PROJECT_SOURCE_DIR}/docs/functions.md")
