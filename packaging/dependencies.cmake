# Finds the libraries, and names all that are missing at once, as Debian's packages.
find_package(Threads REQUIRED)
find_package(PkgConfig)
set(MISSING "")
if(NOT PKG_CONFIG_FOUND)
  list(APPEND MISSING pkg-config)
endif()

# A header, and the package that has it. Some of these are not linked, but loaded on first use.
set(HEADERS
  brotli/decode.h libbrotli-dev  cctz/time_zone.h libcctz-dev  expat.h libexpat1-dev
  histedit.h libedit-dev  libdeflate.h libdeflate-dev  lz4.h liblz4-dev  pcre2.h libpcre2-dev
  roaring/roaring.h libroaring-dev  simdjson.h libsimdjson-dev
  utf8proc.h libutf8proc-dev  xxhash.h libxxhash-dev  zlib.h zlib1g-dev  zstd.h libzstd-dev
  curl/curl.h libcurl4-openssl-dev  librdkafka/rdkafka.h librdkafka-dev  openssl/evp.h libssl-dev
  zip.h libzip-dev)
while(HEADERS)
  list(POP_FRONT HEADERS header package)
  find_path(FOLDER_OF_${package} ${header})
  if(NOT FOLDER_OF_${package})
    list(APPEND MISSING ${package})
  endif()
endwhile()

find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
if(SKBUILD AND NOT Python_FOUND)
  list(APPEND MISSING python3-dev)
endif()

if(MISSING)
  list(JOIN MISSING " " MISSING)
  message(FATAL_ERROR "Silt needs system packages that are missing. On Debian or Ubuntu:\n"
    "  sudo apt-get install ${MISSING}\n")
endif()

find_package(simdjson REQUIRED)
find_library(CCTZ_LIBRARY cctz REQUIRED)
find_library(ROARING_LIBRARY roaring REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
  libzstd liblz4 libdeflate libbrotlidec libxxhash libpcre2-8 libutf8proc expat zlib)
set(SHARED_ONLY simdjson::simdjson ${CCTZ_LIBRARY} ${ROARING_LIBRARY} Threads::Threads
  ${CMAKE_DL_LIBS} m stdc++)
set(DEPENDENCIES PkgConfig::LIBRARIES ${SHARED_ONLY})

# Loading these as shared libraries takes as long as a small query, so the program has the archive
# of each that the system has one of.
set(PROGRAM_DEPENDENCIES ${DEPENDENCIES})
if(SILT_STATIC_DEPENDENCIES AND NOT SILT_SANITIZE)
  set(PROGRAM_DEPENDENCIES ${SHARED_ONLY})
  foreach(name ${LIBRARIES_LIBRARIES} brotlicommon)
    find_library(ARCHIVE_OF_${name} NAMES lib${name}.a ${name} HINTS ${LIBRARIES_LIBRARY_DIRS})
    list(APPEND PROGRAM_DEPENDENCIES ${ARCHIVE_OF_${name}})
  endforeach()
endif()
