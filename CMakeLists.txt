cmake_minimum_required(VERSION 3.25)
project(silt VERSION 0.3.0 LANGUAGES C CXX)

set(SILT_SANITIZE OFF CACHE STRING
  "ON for AddressSanitizer and UndefinedBehaviorSanitizer, or thread for ThreadSanitizer")
option(SILT_FUZZ "With Clang and SILT_SANITIZE: build the libFuzzer targets" OFF)
option(SILT_STATIC_DEPENDENCIES "Link the program with archives, so that it starts sooner" ON)
option(SILT_TESTS "Build the unit tests" ON)
option(SILT_WERROR "Treat warnings as errors" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_C_FLAGS_RELEASE "-O3 -g1")
set(CMAKE_CXX_FLAGS_RELEASE "-O3 -g1 -DNDEBUG")

add_compile_definitions(_GNU_SOURCE SILT_VERSION="${PROJECT_VERSION}")
# Contraction would make a * b + c differ from Spark's in the last bit.
add_compile_options(-Wall -Wextra -Werror=unused-result -ffp-contract=off -fno-math-errno
  -fno-strict-aliasing "$<$<COMPILE_LANGUAGE:C>:-Wshadow;-Wvla;-Wmissing-prototypes>"
  $<$<BOOL:${SILT_WERROR}>:-Werror>)
if(SILT_SANITIZE STREQUAL thread)
  add_compile_options(-O1 -g1 -fsanitize=thread)
  add_link_options(-fsanitize=thread)
elseif(SILT_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all
    -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()
if(SILT_FUZZ)
  # Clang counts NULL + 0, which an empty list gives, as an overflow.
  add_compile_options(-fsanitize=fuzzer-no-link -fno-sanitize=pointer-overflow -D__SANITIZE_ADDRESS__)
endif()

include(packaging/dependencies.cmake)
add_link_options(LINKER:--as-needed)

file(GLOB_RECURSE LIBRARY_SOURCES CONFIGURE_DEPENDS src/*.c src/*.cc)
add_library(silt_objects OBJECT ${LIBRARY_SOURCES})
target_include_directories(silt_objects PUBLIC src include)
target_link_libraries(silt_objects PUBLIC ${DEPENDENCIES})

add_library(silt_shared SHARED $<TARGET_OBJECTS:silt_objects>)
target_link_libraries(silt_shared PRIVATE ${DEPENDENCIES})
set_target_properties(silt_shared PROPERTIES OUTPUT_NAME silt SOVERSION 0)

# The static library is one object in which only the silt_ names are global.
add_custom_command(OUTPUT silt.o DEPENDS $<TARGET_OBJECTS:silt_objects> COMMAND_EXPAND_LISTS VERBATIM
  COMMAND ${CMAKE_LINKER} -r --force-group-allocation -o silt.o $<TARGET_OBJECTS:silt_objects>
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=silt_* silt.o)
add_library(silt_static STATIC ${CMAKE_CURRENT_BINARY_DIR}/silt.o)
add_dependencies(silt_static silt_objects)
target_include_directories(silt_static PUBLIC include)
target_link_libraries(silt_static PUBLIC ${DEPENDENCIES})
set_target_properties(silt_static PROPERTIES OUTPUT_NAME silt LINKER_LANGUAGE C)

file(GLOB CLI_SOURCES CONFIGURE_DEPENDS cli/*.c)
add_executable(silt ${CLI_SOURCES})
target_include_directories(silt PRIVATE include)
target_link_libraries(silt PRIVATE $<TARGET_FILE:silt_static> ${PROGRAM_DEPENDENCIES})
add_dependencies(silt silt_static)

# The Python module, for the stable ABI of 3.10 and later.
if(Python_FOUND AND NOT SILT_SANITIZE)
  file(GLOB PYTHON_SOURCES CONFIGURE_DEPENDS python/native/*.c)
  add_library(silt_python MODULE ${PYTHON_SOURCES})
  target_compile_definitions(silt_python PRIVATE Py_LIMITED_API=0x030A0000)
  target_link_libraries(silt_python PRIVATE silt_static Python::Module)
  target_link_options(silt_python PRIVATE LINKER:--exclude-libs,ALL)
  set_target_properties(silt_python PROPERTIES OUTPUT_NAME _core PREFIX "" SUFFIX .abi3.so)
  # `make` leaves it in the package, so that PYTHONPATH=python works.
  if(NOT SKBUILD AND PROJECT_BINARY_DIR STREQUAL ${PROJECT_SOURCE_DIR}/build)
    set_target_properties(silt_python PROPERTIES
      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_SOURCE_DIR}/python/silt)
  endif()
endif()

include(GNUInstallDirs)
if(SKBUILD)
  include(packaging/wheel.cmake)
else()
  include(packaging/system.cmake)
endif()

add_executable(example_upsert EXCLUDE_FROM_ALL examples/upsert.c)
target_link_libraries(example_upsert PRIVATE silt_static)

if(SILT_TESTS)
  enable_testing()
  pkg_check_modules(TESTING REQUIRED IMPORTED_TARGET cmocka snappy)
  add_library(silt_internal STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:silt_objects>)
  target_include_directories(silt_internal PUBLIC src include tests/unit)
  target_link_libraries(silt_internal PUBLIC ${DEPENDENCIES} PkgConfig::TESTING)
  add_custom_target(unit_tests)
  file(GLOB TEST_SOURCES CONFIGURE_DEPENDS tests/unit/test_*.c)
  foreach(source ${TEST_SOURCES})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} EXCLUDE_FROM_ALL ${source})
    target_link_libraries(${name} PRIVATE silt_internal)
    add_dependencies(unit_tests ${name})
    add_test(NAME ${name} COMMAND ${name})
  endforeach()
  include(tests/faults/faults.cmake)
  include(tests/fuzz/fuzz.cmake)
endif()
