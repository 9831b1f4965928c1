cmake_minimum_required(VERSION 3.25)
project(tidemark VERSION 0.1.0 LANGUAGES C)

option(TIDEMARK_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
option(TIDEMARK_TESTS "Build the tests" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1 -DNDEBUG")
set(CMAKE_C_FLAGS_DEBUG "-Og -g")
# GCC takes every scratch array that a loop fills for uninitialised; clang-tidy checks this better.
add_compile_options(-Wall -Wextra -Wshadow -Werror -Wno-missing-field-initializers -Wno-maybe-uninitialized
                    -fno-omit-frame-pointer)
add_compile_definitions(_GNU_SOURCE TIDEMARK_VERSION="${PROJECT_VERSION}")
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(COMMON REQUIRED IMPORTED_TARGET
                  libprotobuf-c libevent_core libevent_extra icu-i18n icu-uc liblz4 libxxhash
                  libcurl libcrypto jansson expat libpcre2-8)
# Without pkg-config, which would list each of the C++ libraries behind them.
find_library(GRPC grpc REQUIRED)
find_library(GPR gpr REQUIRED)
pkg_check_modules(ROCKSDB REQUIRED rocksdb)
find_program(PROTOC_C protoc-c REQUIRED)

if(TIDEMARK_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
else()
  # Chunks are freed by other threads than made them, which glibc's allocator handles slowly.
  pkg_check_modules(JEMALLOC REQUIRED jemalloc)
  link_libraries(${JEMALLOC_LIBRARIES})
endif()

file(GLOB schemas CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} proto/*.proto)
list(TRANSFORM schemas REPLACE "\\.proto$" ".pb-c.c" OUTPUT_VARIABLE schema_sources)
list(TRANSFORM schemas REPLACE "\\.proto$" ".pb-c.h" OUTPUT_VARIABLE schema_headers)
add_custom_command(OUTPUT ${schema_sources} ${schema_headers}
                   COMMAND ${PROTOC_C} --c_out=${PROJECT_BINARY_DIR} ${schemas}
                   DEPENDS ${schemas} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
add_library(proto STATIC ${schema_sources})

# Each folder is one library, and links only what it may include.
function(add_folder name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.c)
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

add_folder(common proto PkgConfig::COMMON ${GRPC} ${GPR} Threads::Threads m)
add_folder(frontend common)
add_folder(compute common ${ROCKSDB_LIBRARIES})
add_folder(meta common)
add_folder(cli frontend compute meta)

add_executable(tidemark cli/main.c)
target_link_libraries(tidemark cli)

if(TIDEMARK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
