# `cmake --install`: the program, the libraries and headers, and what finds and documents them.
include(CMakePackageConfigHelpers)

install(TARGETS silt silt_static)
install(TARGETS silt_shared EXPORT silt INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)

set_target_properties(silt_shared PROPERTIES EXPORT_NAME silt)
write_basic_package_version_file(silt-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT silt NAMESPACE silt:: FILE silt-config.cmake
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/silt)
install(FILES ${PROJECT_BINARY_DIR}/silt-config-version.cmake
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/silt)

# Relative, so that the prefix may be chosen when installing.
file(RELATIVE_PATH PREFIX_FROM_PKGCONFIG ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
  ${CMAKE_INSTALL_PREFIX})
list(JOIN LIBRARIES_LDFLAGS " " PRIVATE_LIBRARIES)
string(APPEND PRIVATE_LIBRARIES " -lsimdjson -lcctz -lroaring -lstdc++ -lm")
configure_file(packaging/silt.pc.in silt.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/silt.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# The program prints these itself, from its tables of commands and options. That is part of the
# build, so that installing as root leaves no folder of root's in it.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/documents)
function(install_printed name folder)
  set(file ${PROJECT_BINARY_DIR}/documents/${name})
  add_custom_command(OUTPUT ${file} DEPENDS silt VERBATIM COMMAND silt ${ARGN} > ${file})
  add_custom_target(print_${name} ALL DEPENDS ${file})
  install(FILES ${file} DESTINATION ${folder})
endfunction()
install_printed(silt.1 ${CMAKE_INSTALL_MANDIR}/man1 manual)
install_printed(silt ${CMAKE_INSTALL_DATADIR}/bash-completion/completions completions bash)
install_printed(_silt ${CMAKE_INSTALL_DATADIR}/zsh/site-functions completions zsh)
install_printed(silt.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d completions fish)

# Only a portable wheel needs these. This tells the linter how they are compiled.
add_library(wheel_parts OBJECT EXCLUDE_FROM_ALL packaging/anchor.c packaging/launcher.c)
