# The library, with the linker sending its allocations and system calls through calls.c.
file(GLOB FAULT_SOURCES CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
add_executable(test_faults EXCLUDE_FROM_ALL ${FAULT_SOURCES})
target_link_libraries(test_faults PRIVATE silt_internal)
foreach(call budget_create calloc close fstat fsync fts_read link lstat malloc mkdir mkostemp open
    opendir pread pthread_create pwrite readdir realloc remove rename renameat2 rmdir stat unlink
    usleep)
  target_link_options(test_faults PRIVATE LINKER:--wrap=${call})
endforeach()
add_dependencies(unit_tests test_faults)
add_test(NAME test_faults COMMAND test_faults)
